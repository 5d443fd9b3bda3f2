// The messages of a conversation, kept in step with the gateway's updates.

import { add, h, put } from "../../lib/dom.js";
import { dateTime } from "../../lib/format.js";
import { button, empty, failure } from "../../lib/widgets.js";

const TAGS = new Set(
  "p h1 h2 h3 h4 h5 h6 ul ol li blockquote pre div code em strong s a br hr table thead tbody tr th td".split(" "),
);
const DIRECTED = new Set("h1 h2 h3 h4 h5 h6 ul ol blockquote table".split(" "));
const NEAR_END_PIXELS = 80;

export function thread(agent, loadEarlier) {
  const list = h("div.entries", { role: "log", "aria-label": "Messages" });
  const earlier = h("div.earlier", { hidden: true }, button("Show earlier messages", loadEarlier));
  const welcome = empty("chat", `Say hello to ${agent}`, "Ask anything, attach a file, or type `/` for commands.");
  const working = h("div.working", { role: "status", "aria-label": "Working", hidden: true }, h("i"), h("i"), h("i"));
  const content = h("div", earlier, welcome, list, working);
  const element = h("div.thread", { tabindex: 0 }, content);
  const { toEnd, keepingEnd } = endFollower(element, content);
  let drawn = new Map();
  welcome.hidden = true;

  function update({ order, changed, busy, hasEarlier }) {
    for (const entry of changed) drawn.set(entry.key, draw(entry, drawn.get(entry.key)));
    drawn = new Map(order.map((key) => [key, drawn.get(key)]));
    const wanted = new Set(drawn.values());
    for (const child of [...list.children]) if (!wanted.has(child)) child.remove();
    [...wanted].forEach(
      (child, index) => list.children[index] !== child && list.insertBefore(child, list.children[index] ?? null),
    );
    earlier.hidden = !hasEarlier;
    welcome.hidden = order.length > 0;
    working.hidden = !busy;
  }

  return { element, update: (news) => keepingEnd(() => update(news)), toEnd };
}

/** Only the reader leaves the end: a picture that loads, a keyboard or a card below the thread does not. */
function endFollower(element, content) {
  let following = true;
  let top = 0;

  function toEnd() {
    element.scrollTop = element.scrollHeight;
    [following, top] = [true, element.scrollTop];
  }

  function look() {
    const isNearEnd = element.scrollHeight - element.scrollTop - element.clientHeight < NEAR_END_PIXELS;
    [following, top] = [isNearEnd || (following && element.scrollTop >= top), element.scrollTop];
  }

  function keepingEnd(change) {
    look();
    change?.();
    if (following) toEnd();
  }

  const sizes = new ResizeObserver(() => keepingEnd());
  [element, content].forEach((each) => sizes.observe(each));
  element.addEventListener("scroll", look);
  element.addEventListener("click", ({ target }) => target.closest("summary") && (following = false));
  return { toEnd, keepingEnd };
}

function draw(entry, before) {
  const element = before ?? h(["tool", "thinking"].includes(entry.kind) ? "details" : "div");
  const hadOutput = Boolean(element.querySelector(".output"));
  element.className = `entry ${entry.kind} ${entry.state ?? ""}`;
  element.ariaBusy = entry.state === "running" ? "true" : null;
  if (["assistant", "note"].includes(entry.kind)) extend(element, entry.kept ?? 0, entry.markdown ?? []);
  else put(element, CONTENT[entry.kind](entry));
  if (entry.kind === "tool" && entry.state === "running" && entry.text) {
    if (!hadOutput) element.open = true;
    element.querySelector(".output").scrollTo(0, 1e9);
  }
  return element;
}

const CONTENT = {
  user: ({ text, images, time }) => h("div.bubble", { title: dateTime(time) }, pictures(images), text),
  thinking: ({ text }) => [h("summary", "Thinking"), h("p", text)],
  error: ({ text }) => failure({ message: text }),
  tool({ title, arguments: given = {}, text, images, state }) {
    const values = Object.values(given);
    const subject = given.command ?? given.path ?? values.find((value) => typeof value === "string");
    const isPlain = values.length === 1 && values[0] === subject;
    const fitsAbove = values.length === 0 || (isPlain && String(subject).length < 60);
    return [
      h("summary", h("b", title), h("code", String(subject ?? "")), h("small", state)),
      !fitsAbove && h("pre", isPlain ? String(subject) : JSON.stringify(given, null, 2)),
      text && h("pre.output", text),
      pictures(images),
    ];
  },
};

const pictures = (urls = []) => urls.map((src) => h("img", { src, alt: "An attached picture" }));

/** Applies a `difference`, which ui/markdown.py describes. */
function extend(parent, kept, nodes) {
  const continues = Array.isArray(nodes[0]) && nodes[0][0] === "+";
  while (parent.childNodes.length > kept + continues) parent.lastChild.remove();
  if (continues) {
    const [, inner, ...added] = nodes.shift();
    if (parent.lastChild instanceof Text) parent.lastChild.appendData(added[0]);
    else extend(parent.lastChild, inner, added);
  }
  add(parent, nodes.map(fromTree));
}

function fromTree(node) {
  if (typeof node === "string") return node;
  const [tag, { href, start, align }, ...children] = node;
  const link = tag === "a" && { href, title: href, target: "_blank", rel: "noopener noreferrer" };
  return h(TAGS.has(tag) ? tag : "span", { start, "data-align": align, dir: DIRECTED.has(tag) && "auto", ...link }, children.map(fromTree));
}
