"""Formatted text as plain text and spans over it. Any slice of it is well formed, so no split can break a fence."""

from collections.abc import Callable, Iterator
from typing import Literal

import msgspec

from supervisor.channels.text.breaks import best_cut, reach, units

Kind = Literal["bold", "italic", "strike", "code", "pre", "link", "quote"]


class Span(msgspec.Struct, frozen=True):
    kind: Kind
    start: int
    end: int
    value: str = ""  # the address of a link, or the language of `pre`


class Rich(msgspec.Struct, frozen=True):
    """Spans nest, outer before inner. None is empty or inside one of its own kind, and none lies inside code."""

    text: str
    spans: tuple[Span, ...] = ()

    def slice(self, start: int, end: int) -> "Rich":
        spans = (self._within(span, start, end) for span in self.spans if span.start < end and span.end > start)
        return Rich(self.text[start:end], tuple(span for span in spans if span.start < span.end))

    def after(self, line: str) -> "Rich":
        """With a line of plain text above it."""
        shift = len(line) + 1
        spans = (Span(span.kind, span.start + shift, span.end + shift, span.value) for span in self.spans)
        return Rich(f"{line}\n{self.text}", tuple(spans))

    def in_units(self, span: Span) -> tuple[int, int]:
        """A span's offset and length in UTF-16 units."""
        return units(self.text[: span.start]), units(self.text[span.start : span.end])

    def with_addresses(self) -> "Rich":
        """For a network without labelled links: each becomes `label (address)`."""
        links = [span for span in self.spans if span.kind == "link"]
        added = {s.end: f" ({s.value})" for s in links if self.text[s.start : s.end] not in _spellings(s.value)}

        def moved(position: int) -> int:
            return position + sum(len(text) for at, text in added.items() if at <= position)

        text = "".join(char + added.get(index, "") for index, char in enumerate(self.text, 1)) if added else self.text
        kept = (span for span in self.spans if span.kind != "link")
        return Rich(text, tuple(Span(span.kind, moved(span.start), moved(span.end), span.value) for span in kept))

    def plain(self) -> "Rich":
        return Rich(self.with_addresses().text)

    def _within(self, span: Span, start: int, end: int) -> Span:
        return Span(span.kind, max(span.start, start) - start, min(span.end, end) - start, span.value)


def _spellings(address: str) -> tuple[str, str]:
    return address, address.partition(":")[2].removeprefix("//")


def split(whole: Rich, limit: int, size: Callable[[Rich], int], *, by_paragraph: bool = False) -> Iterator[Rich]:
    """Pieces whose `size` is within `limit`, cut at the best breaks. None is blank."""
    text, start = whole.text, 0
    while start < len(text):
        window = text[start : start + limit + 128]
        high = reach(window, limit)
        if by_paragraph:
            high = min(high, _paragraph_end(whole, start) - start)
        while True:
            ends_here = start + high == len(text) or (by_paragraph and window.startswith("\n\n", high))
            cut = high if ends_here else best_cut(window, high // 3, high)
            piece = _trimmed(whole, start, start + cut)
            if (taken := size(piece)) <= limit or high <= 1:
                break
            high = max(1, min(high, cut) * limit // taken - 1)
        if piece.text:
            yield piece
        start += cut
        while text.startswith("\n", start):
            start += 1


def _trimmed(whole: Rich, start: int, end: int) -> Rich:
    return whole.slice(start, start + len(whole.text[start:end].rstrip()))


def _paragraph_end(whole: Rich, start: int) -> int:
    while (found := whole.text.find("\n\n", start)) >= 0:
        if not any(span.kind == "pre" and span.start <= found < span.end for span in whole.spans):
            return found
        start = found + 1
    return len(whole.text)
