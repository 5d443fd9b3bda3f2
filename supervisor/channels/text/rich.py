"""Formatted text as plain text and spans over it. Any slice of it is well formed, so no split can break a fence."""

from bisect import bisect_right
from collections import deque
from collections.abc import Callable, Iterator
from itertools import accumulate, pairwise
from typing import Literal

import msgspec

from supervisor.channels.text.breaks import best_cut, reach, units

Kind = Literal["bold", "italic", "strike", "code", "pre", "link", "quote"]
_LOOK_AHEAD = 128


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

        ends = sorted(added)
        shifts = [0, *accumulate(len(added[end]) for end in ends)]

        def moved(position: int) -> int:
            return position + shifts[bisect_right(ends, position)]

        edges = sorted({0, *ends, len(self.text)})
        text = "".join(self.text[start:end] + added.get(end, "") for start, end in pairwise(edges))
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
    later, near = deque(whole.spans), list[Span]()
    while start < len(text):
        end = min(start + limit + _LOOK_AHEAD, len(text))
        near = [span for span in near if span.end > start]
        while later and later[0].start < end:
            near.append(later.popleft())
        window = Rich(text, tuple(near)).slice(start, end)
        cut, piece = _first_piece(window, limit, size, by_paragraph)
        if piece.text:
            yield piece
        start += cut
        while text.startswith("\n", start):
            start += 1


def _first_piece(window: Rich, limit: int, size: Callable[[Rich], int], by_paragraph: bool) -> tuple[int, Rich]:
    """With the number of characters that it takes from the window."""
    text = window.text
    high = min(reach(text, limit), _paragraph_end(window) if by_paragraph else limit)
    while True:
        ends_here = high == len(text) or (by_paragraph and text.startswith("\n\n", high))
        cut = high if ends_here else best_cut(text, high // 3, high)
        piece = window.slice(0, len(text[:cut].rstrip()))
        if (taken := size(piece)) <= limit or high <= 1:
            return cut, piece
        high = max(1, min(high, cut) * limit // taken - 1)


def _paragraph_end(rich: Rich) -> int:
    code, start = [span for span in rich.spans if span.kind == "pre"], 0
    while (found := rich.text.find("\n\n", start)) >= 0:
        if not any(span.start <= found < span.end for span in code):
            return found
        start = found + 1
    return len(rich.text)
