"""Cuts streaming Markdown into blocks, each of which can be read, and rendered, by itself."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from supervisor.channels.text.breaks import RANKS, Preference, breaks, grapheme_ends, is_whole, reach, units

_FENCE_LINE = re.compile(r"^([ \t]*)(`{3,}(?![^\n]*`)|~{3,})([^\n]*)(?:\n|\Z)", re.MULTILINE)
# Cutting one of these would leave stray marks on both sides.
_INLINE = re.compile(r"\*\*\S[^\n]*?(?:\*\*|\Z)|`[^`\n]+(?:`|\Z)|\[[^\]\n]*(?:\]\([^)\s]*\)?|\]?\Z)")
_LOOK_AHEAD = 64
_SLICE = 16_384


class _Fence(NamedTuple):
    start: int
    body: int
    body_end: int
    end: int
    opening: str
    closing: str


class Chunker:
    """A block ends at the first break of the preferred kind past `low` units. Failing that, it ends at the last break
    of the best kind up to `high`. A code fence that does not fit is closed, and opened again in the next block."""

    def __init__(self, low: int, high: int, preference: Preference = "paragraph") -> None:
        self._low, self._high = min(low, high), high
        self._preference = preference
        self._text = ""

    def feed(self, delta: str) -> list[str]:
        blocks: list[str] = []
        for start in range(0, len(delta), _SLICE):  # Each cut copies all that is left.
            self._text += delta[start : start + _SLICE]
            blocks += self._blocks(ended=False)
        return blocks

    def end(self) -> list[str]:
        self._text = self._text.rstrip()
        return list(self._blocks(ended=True))

    def _blocks(self, *, ended: bool) -> Iterator[str]:
        while self._text and (ended or units(self._text[: self._low]) >= self._low):
            window = self._text[: self._high + 2 * _LOOK_AHEAD]
            fences = list(_fences(window))
            low, high = max(1, reach(window, self._low)), reach(window, self._high)
            cuts = self._cuts(window, fences, self._preference, low, high)
            if cut := next((cut for cut in cuts if is_whole(window, cut)), None):
                block = self._cut(cut)
            elif ended and high == len(self._text):
                block = self._cut(high) + (f"\n{fences[-1].closing}" if fences and fences[-1].end > high else "")
            elif ended or len(window) > high + _LOOK_AHEAD:
                block = self._forced(window, fences, low, high)
            else:
                return
            if block.strip():
                yield block

    def _cuts(self, window: str, fences: list[_Fence], kind: str, low: int, high: int) -> list[int]:
        found = [cut for cut in breaks(window, kind, high) if low < cut and (cut < len(window) or window[-1] == "\n")]
        if not found:
            return []
        closed = [(fence.start, fence.end) for fence in fences]
        if kind in ("sentence", "word"):
            closed += (span.span() for span in _INLINE.finditer(window))
        return [
            cut
            for cut in found
            if len(window[:cut].rstrip()) >= low
            and not any(start < cut < end for start, end in closed)
            and (window[cut - 1] == "\n" or window[cut] not in "`~")  # or it might open a fence
        ]

    def _forced(self, window: str, fences: list[_Fence], low: int, high: int) -> str:
        for kind in RANKS[self._preference]:
            cuts = reversed(self._cuts(window, fences, kind, low, high))
            if cut := next((cut for cut in cuts if is_whole(window, cut)), None):
                return self._cut(cut)
        if fence := next((fence for fence in fences if fence.start < high < fence.end), None):
            if block := self._split_fence(window, fence):
                return block
            if fence.start:
                return self._cut(fence.start)
        whole = grapheme_ends(window, len(window))
        fitting = [cut for cut in whole if cut <= high]
        outside = [cut for cut in fitting if not any(each.start < cut < each.end for each in fences)]
        after_blank = [cut for cut in outside if cut > high // 2 and window[cut - 1].isspace()]
        return self._cut(max(after_blank or outside or fitting, default=whole[0]))

    def _split_fence(self, window: str, fence: _Fence) -> str | None:
        room = min(reach(window, self._high - units(fence.closing) - 1), fence.body_end - 1)
        line_end = window.rfind("\n", fence.body + 1, room + 1)
        if line_end > 0:
            cut, rest = line_end, line_end + 1
        elif not fence.start and (cuts := [cut for cut in grapheme_ends(window, room) if cut > fence.body]):
            cut = rest = cuts[-1]
        else:
            return None
        block, self._text = self._text[:cut], fence.opening + self._text[rest:]
        return f"{block}\n{fence.closing}"

    def _cut(self, at: int) -> str:
        block, self._text = self._text[:at], self._text[at:]
        return block.rstrip().lstrip("\r\n")


def _fences(text: str) -> Iterator[_Fence]:
    """One that is still open ends beyond the text."""
    lines = _FENCE_LINE.finditer(text)
    for opening in lines:
        closing = next((line for line in lines if line[2].startswith(opening[2]) and not line[3].strip()), None)
        body_end, end = (closing.start() - 1, closing.end()) if closing else (len(text), len(text) + 1)
        yield _Fence(opening.start(), opening.end(), body_end, end, opening[0], opening[1] + opening[2])
