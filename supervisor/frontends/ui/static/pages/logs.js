// Follow the gateway's log.

import { follow } from "../lib/api.js";
import { h, put } from "../lib/dom.js";
import { empty, failure, heading, input, select } from "../lib/widgets.js";

const RANKS = { debug: 0, info: 1, warning: 2, error: 3, critical: 3 };
const LEVELS = [
  ["debug", "Everything"],
  ["warning", "Warnings and errors"],
  ["error", "Errors"],
];
const MAX_LINES = 2000;
const NEAR_END_PIXELS = 40;

export default function logs(root, { signal }) {
  const search = input("search", { type: "search", placeholder: "Filter", "aria-label": "Filter", oninput: filterAll });
  const level = select(LEVELS, "debug", { "aria-label": "Level", onchange: filterAll });
  const lines = h("div");
  const nothing = empty("logs", "No lines to show", "New lines that match appear here as they are written.");
  const view = h("div.card.log", { tabindex: 0, role: "region", "aria-label": "Log" }, lines, nothing);
  const trouble = h("div");
  let isFirstBatch;

  function filter(row) {
    row.hidden =
      RANKS[row.dataset.level] < RANKS[level.value] ||
      !row.textContent.toLowerCase().includes(search.value.toLowerCase());
    return row;
  }

  function filterAll() {
    [...lines.children].forEach(filter);
    settle(true);
  }

  function settle(toEnd) {
    nothing.hidden = Boolean(lines.querySelector(".line:not([hidden])"));
    if (toEnd) view.scrollTop = view.scrollHeight;
  }

  function onItem(batch) {
    const atEnd = view.scrollHeight - view.scrollTop - view.clientHeight < NEAR_END_PIXELS;
    if (isFirstBatch) [lines, trouble].forEach((element) => put(element));
    isFirstBatch = false;
    lines.append(...batch.map(draw).map(filter));
    while (lines.children.length > MAX_LINES) lines.firstChild.remove();
    settle(atEnd);
  }

  root.append(heading("Logs", "Live, with secrets masked.", search, level), trouble, view);
  follow("FollowLog", {}, signal, {
    onOpen: () => (isFirstBatch = true),
    onItem,
    onError: (error) => put(trouble, failure(error)),
  });
}

function draw({ time, level, topic, message }) {
  const when = new Date(time * 1000);
  const clock = h("time", { title: when.toLocaleString() }, when.toLocaleTimeString([], { hourCycle: "h23" }));
  return h("div.line", { "data-level": level, title: level }, clock, " ", h("b", topic), " ", h("span", message));
}
