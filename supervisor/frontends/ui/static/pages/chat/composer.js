// Where a message is written: text, attachments, slash commands, and stopping or steering a turn.

import { call } from "../../lib/api.js";
import { h, icon, put } from "../../lib/dom.js";
import { button, form, toast } from "../../lib/widgets.js";
import { asAttachment, asFile, checkSize } from "./attachments.js";

const WHILE_BUSY = {
  steer: ["Steer", "Steer the running turn"],
  interrupt: ["Interrupt", "Interrupt the running turn"],
};
const MAX_SUGGESTIONS = 6;
const drafts = new Map();

export function composer(agent, sessionKey, onSent) {
  const draft = drafts.get(sessionKey) ?? { text: "", files: [] };
  drafts.set(sessionKey, draft);
  const area = h("textarea", { rows: 1, "aria-label": "Message", oninput: redraw, onkeydown }, draft.text);
  const picker = h("input", { type: "file", multiple: true, hidden: true, onchange: () => attach(picker.files) });
  const chips = h("div.chips");
  const suggestions = h("div.suggestions");
  const sendLabel = h("span", "Send");
  const stop = button("Stop", () => call("StopChat", { agentId: agent, sessionKey }), { icon: "stop" });
  const choose = button("Attach files", () => picker.click(), { icon: "attach", kind: "quiet", bare: true });
  const row = h("div.row", choose, area, stop, h("button.primary", icon("send"), sendLabel));
  const element = form(send, { class: "composer" }, suggestions, chips, row, picker);
  let commands = {};
  let hasReturned = false;
  let isTakingBack = false;

  async function send() {
    const { text, files } = draft;
    if (!text.trim() && !files.length) return;
    change({ text: "", files: [] });
    try {
      await call("Say", { agentId: agent, sessionKey, text, attachments: await Promise.all(files.map(asAttachment)) });
    } catch (error) {
      putBack(text, files);
      throw error;
    }
    onSent();
  }

  function putBack(text, files) {
    change({ text: [text, draft.text].filter(Boolean).join("\n\n"), files: [...files, ...draft.files] });
  }

  // Each message is handed out once, so a tab that nobody looks at leaves them to one that is seen.
  async function takeBack() {
    if (isTakingBack || !hasReturned || document.hidden || !element.isConnected) return;
    isTakingBack = true;
    try {
      for (let message; (message = await call("TakeBack", { sessionKey })); ) {
        putBack(message.text, (message.attachments ?? []).map(asFile));
        toast("A message that the agent did not read is back in the box.");
      }
    } finally {
      isTakingBack = false;
    }
  }

  function attach(files) {
    try {
      change({ files: checkSize([...draft.files, ...files]) });
    } catch (error) {
      toast(error.message, "bad");
    }
    picker.value = "";
  }

  function change(changes) {
    area.value = Object.assign(draft, changes).text;
    redraw();
    area.focus();
  }

  function redraw() {
    draft.text = area.value;
    area.style.height = "auto";
    if (area.value) area.style.height = `${area.scrollHeight}px`;
    const remove = (file) => change({ files: draft.files.filter((other) => other !== file) });
    const chip = (file) =>
      h(
        "span.chip",
        file.name,
        button(`Remove ${file.name}`, () => remove(file), { icon: "close", kind: "quiet", bare: true }),
      );
    const offer = ([name, summary]) =>
      h(
        "button",
        { type: "button", onclick: () => change({ text: `/${name} ` }) },
        h("b", `/${name}`),
        h("small", summary),
      );
    const matching = Object.entries(commands).filter(([name]) => draft.text && `/${name}`.startsWith(draft.text));
    put(chips, draft.files.map(chip));
    put(suggestions, matching.slice(0, MAX_SUGGESTIONS).map(offer));
  }

  function onkeydown(event) {
    // On a touch keyboard, Enter is the only way to a new line.
    if (event.key === "Enter" && !event.shiftKey && !event.isComposing && !matchMedia("(pointer: coarse)").matches) {
      event.preventDefault();
      element.requestSubmit();
    }
  }

  function takeFiles(event) {
    const { files } = event.clipboardData ?? event.dataTransfer;
    if (!files.length) return;
    event.preventDefault();
    attach(files);
  }

  function update({ busy, queueMode, hasReturned: returned }) {
    hasReturned = returned;
    takeBack().catch(() => {}); // The next update tries again.
    const whileBusy = WHILE_BUSY[queueMode] ?? ["Queue", "Write the next message"];
    [sendLabel.textContent, area.placeholder] = busy ? whileBusy : ["Send", `Message ${agent}`];
    stop.hidden = !busy;
  }

  area.addEventListener("focus", () => takeBack().catch(() => {}));
  element.addEventListener("paste", takeFiles);
  element.addEventListener("drop", takeFiles);
  element.addEventListener("dragover", (event) => event.preventDefault());
  call("ChatCommands").then((found) => ((commands = found), redraw()), redraw);
  update({ busy: false });
  return { element, update, focus: () => area.focus() };
}
