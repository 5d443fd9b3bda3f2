// A plain text editor with line numbers. It gives a file back with the line ends and byte-order mark that it had.

import { h } from "./dom.js";

export function editor(label, { onSave, onChange, wrap = false }) {
  const area = h("textarea", {
    "aria-label": label,
    spellcheck: "false",
    autocapitalize: "none",
    wrap: !wrap && "off",
  });
  const gutter = h("pre.gutter", { "aria-hidden": "true", hidden: wrap });
  const number = () =>
    (gutter.textContent = area.value
      .split("\n")
      .map((_, index) => index + 1)
      .join("\n"));
  let loaded = { text: "", shown: "" };
  area.addEventListener("input", () => (number(), onChange?.()));
  area.addEventListener("scroll", () => (gutter.scrollTop = area.scrollTop));
  area.addEventListener("keydown", (event) => {
    if (event.key !== "s" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    onSave();
  });
  return {
    element: h("div.editor", gutter, area),
    isChanged: () => area.value !== loaded.shown,
    load(text) {
      area.value = text.replace(/^\uFEFF/, "");
      this.markSaved(text);
      number();
    },
    /** `text` is what the file now holds. What was typed meanwhile stays, and counts as changed. */
    markSaved(text) {
      loaded = { text, shown: text.replace(/^\uFEFF/, "").replace(/\r\n?/g, "\n") };
    },
    text() {
      const mark = loaded.text.startsWith("\uFEFF") ? "\uFEFF" : "";
      return mark + (loaded.text.includes("\r\n") ? area.value.replaceAll("\n", "\r\n") : area.value);
    },
    showLine(line) {
      const lines = area.value.split("\n");
      const start = lines.slice(0, line - 1).reduce((sum, each) => sum + each.length + 1, 0);
      area.focus();
      area.setSelectionRange(start, start + (lines[line - 1]?.length ?? 0));
      area.scrollTop = (line - 4) * parseFloat(getComputedStyle(area).lineHeight);
    },
  };
}
