"""A note as the passages that a search returns."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

MAX_CHARS = 700
_HEADING = re.compile(r"#{1,6}\s+(.{0,200})")
# Up to half a passage, ending with a word if it can. `textwrap` takes longer than all the rest of indexing.
_PIECE = re.compile(rf"\S(?:.{{0,{MAX_CHARS // 2 - 2}}}\S)?(?!\S)|\S{{1,{MAX_CHARS // 2}}}")


@dataclass
class NoteChunk:
    start_line: int
    end_line: int
    heading: str  # the one that it stands under, unless it holds that itself
    text: str


def chunks(lines: list[str]) -> Iterator[NoteChunk]:
    """Whole lines where they fit. A heading starts a passage, and stays with what follows it."""
    chunk, heading, has_body = None, "", False
    for number, line in enumerate(lines, 1):
        title = _HEADING.match(line)
        for piece in _pieces(line):
            gap = "\n" * min(number - chunk.end_line, 2) or " " if chunk else ""
            if chunk and ((title and has_body) or len(chunk.text) + len(gap) + len(piece) > MAX_CHARS):
                yield chunk
                chunk = None
            if chunk:
                chunk.end_line, chunk.text = number, chunk.text + gap + piece
            else:
                chunk = NoteChunk(number, number, "" if title else heading, piece)
            has_body = not title
        heading = title[1] if title else heading
    if chunk:
        yield chunk


def _pieces(line: str) -> list[str]:
    if len(line) > MAX_CHARS:
        return _PIECE.findall(line)
    return [line] if line.strip() else []
