"""Changing one value in a file's text, in the style of what surrounds it. Comments and all other bytes stay."""

import json
import re
from typing import Any

from supervisor.config.file.sources import walk
from supervisor.config.file.syntax import Document, parse

_BARE_KEY = re.compile(r"[A-Za-z_$][A-Za-z0-9_$]*")
_SHORT_LIST = 60


class Rewriter:
    """Each method takes a value by the offset at which it starts, and changes `text`.

    Offsets are those of the text as it was given, so make several changes from the end of the file backwards.
    """

    def __init__(self, document: Document) -> None:
        self.text = text = document.text
        nodes = [node for _, node in walk(parse(document))]
        self._nodes = {node.start: node for node in nodes}
        self._parents = {child.start: node for node in nodes for _, child in node.children()}
        self._newline = "\r\n" if "\r\n" in text else "\n"
        self._bare_keys = any(n.entry_start < n.start and text[n.entry_start] not in "\"'" for n in nodes)
        self._step = next(filter(None, (self._indent_at(node.entry_start) for node in nodes)), "  ")

    def replace(self, start: int, value: Any) -> None:
        node = self._nodes[start]
        indent = self._indent_at(node.entry_start) if self._opens_line(node.entry_start) else None
        self._splice((node.start, node.end, self._render(value, indent)))

    def extend(self, container_start: int, more: dict[str, Any] | list[Any]) -> None:
        container = self._nodes[container_start]
        last = max((child for _, child in container.children()), key=lambda child: child.end, default=None)
        if last and not self._opens_line(last.entry_start):
            added = ", ".join(self._entries(more, None))
            position = last.end if last.comma is None else last.comma + 1
            self._splice((position, position, f", {added}" if last.comma is None else f" {added},"))
            return
        outer = self._indent_at(container.start)
        indent = self._indent_at(last.entry_start) if last else outer + self._step
        closing = container.end - 1
        position = len(self.text[:closing].rstrip())
        added = ",".join(f"{self._newline}{indent}{entry}" for entry in self._entries(more, indent))
        if last is None:
            self._splice((position, closing, f"{added}{self._newline}{outer}"))
        elif last.comma is None:
            self._splice((last.end, last.end, ","), (position, position, added))
        else:
            self._splice((position, position, f"{added},"))

    def remove(self, start: int) -> None:
        node = self._nodes[start]
        begin, end = node.entry_start, node.end
        commas = []
        if node.comma is None:  # It is the last, and the one before it becomes so.
            siblings = (child for _, child in self._parents[start].children() if child.start < start)
            before = max(siblings, key=lambda child: child.start, default=None)
            # The entry before a repeated key may be the one that it hides, which the tree lacks.
            if before and before.comma is not None and not node.repeated:
                commas, before.comma = [before.comma], None
        elif self.text[end : node.comma].strip():
            commas = [node.comma]
        else:
            end = node.comma + 1
        line_start = self._line_start(begin)
        rest = self.text[end:].partition("\n")[0]
        if self._opens_line(begin) and not rest.strip():
            begin, end = line_start, end + len(rest) + 1
        elif self._opens_line(begin) or (node.comma is not None and rest.strip()):
            end += len(rest) - len(rest.lstrip(" \t"))
        else:
            begin = len(self.text[:begin].rstrip(" \t"))
        self._splice((begin, end, ""), *((comma, comma + 1, "") for comma in commas))

    def _splice(self, *cuts: tuple[int, int, str]) -> None:
        for start, end, new in sorted(cuts, key=lambda cut: cut[0])[::-1]:
            self.text = self.text[:start] + new + self.text[end:]

    def _entries(self, container: dict[str, Any] | list[Any], indent: str | None) -> list[str]:
        if isinstance(container, dict):
            return [f"{self._key(key)}: {self._render(item, indent)}" for key, item in container.items()]
        return [self._render(item, indent) for item in container]

    def _render(self, value: Any, indent: str | None) -> str:
        """On one line if there is no `indent`."""
        if not (value and isinstance(value, dict | list)):
            return json.dumps(value, ensure_ascii=False)
        inner = None if indent is None else indent + self._step
        entries = self._entries(value, inner)
        opening, closing = ("{", "}") if isinstance(value, dict) else ("[", "]")
        one_line = f"{{ {', '.join(entries)} }}" if opening == "{" else f"[{', '.join(entries)}]"
        if inner is None or (opening == "[" and len(one_line) <= _SHORT_LIST and "\n" not in one_line):
            return one_line
        lines = f",{self._newline}".join(inner + entry for entry in entries)
        return f"{opening}{self._newline}{lines}{self._newline}{indent}{closing}"

    def _key(self, key: str) -> str:
        return key if self._bare_keys and _BARE_KEY.fullmatch(key) else json.dumps(key, ensure_ascii=False)

    def _line_start(self, offset: int) -> int:
        return self.text.rfind("\n", 0, offset) + 1

    def _opens_line(self, offset: int) -> bool:
        return not self.text[self._line_start(offset) : offset].strip()

    def _indent_at(self, offset: int) -> str:
        line = self.text[self._line_start(offset) : offset]
        return line[: len(line) - len(line.lstrip(" \t"))]
