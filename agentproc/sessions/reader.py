"""Reading a transcript from its end, so that the cost follows what is read and not the size of the file."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Self

import msgspec
from msgspec import UNSET

from agentproc.protocol.messages import Message
from agentproc.sessions.entries import TREE_TYPES, TranscriptEntry, message_of, parse_entry
from agentproc.shared.disk import open_regular

_BLOCK_BYTES = 64 * 1024
_HEADER_BYTES = 64 * 1024


class LocatedEntry(msgspec.Struct, frozen=True, gc=False):
    """An entry, and the offset at which its line ends."""

    entry: TranscriptEntry
    end: int


class TranscriptReader:
    """Owns a descriptor of one transcript. It skips damaged lines, and sets `damaged` if it met one."""

    def __init__(self, path: Path) -> None:
        self._descriptor = open_regular(path)
        self.status = os.fstat(self._descriptor)
        self.damaged = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        os.close(self._descriptor)

    def header(self) -> TranscriptEntry | None:
        entry = parse_entry(os.pread(self._descriptor, _HEADER_BYTES, 0).partition(b"\n")[0])
        return entry if entry and entry.type == "session" and entry.id else None

    def ends_with_newline(self) -> bool:
        return os.pread(self._descriptor, 1, max(self.status.st_size - 1, 0)) == b"\n"

    def lines(self, end: int | None = None) -> Iterator[tuple[bytes, int]]:
        """The lines up to the offset `end`, last first, each with the offset at which it ends."""
        position = line_end = self.status.st_size if end is None else min(end, self.status.st_size)
        pieces: list[bytes] = []  # of a line that began in an earlier block
        while position:
            size = min(position, _BLOCK_BYTES)
            position -= size
            first, *rest = os.pread(self._descriptor, size, position).split(b"\n")
            if rest:
                rest[-1] += b"".join(reversed(pieces))
                pieces.clear()
                for line in reversed(rest):
                    yield line, line_end
                    line_end -= len(line) + 1
            pieces.append(first)
        yield b"".join(reversed(pieces)), line_end

    def branch(self, end: int | None = None) -> Iterator[LocatedEntry]:
        """The entries of the conversation's current branch, newest first."""
        return self._walk(self._places(end), known_ids=None)

    def messages(self, end: int | None = None) -> Iterator[tuple[Message, int]]:
        """The branch's messages, newest first and through every compaction, each with the offset of its end."""
        for place in self.branch(end):
            if message := message_of(place.entry):
                yield message, place.end

    def _places(self, end: int | None) -> Iterator[LocatedEntry]:
        for line, line_end in self.lines(end):
            if not line or line.isspace():
                continue
            entry = parse_entry(line)
            if entry is None or (entry.type in TREE_TYPES and not entry.id):
                self.damaged = True
            if entry and entry.type != "session":
                yield LocatedEntry(entry, line_end)

    def _walk(self, places: Iterable[LocatedEntry], known_ids: set[str | None] | None) -> Iterator[LocatedEntry]:
        next_id: str | msgspec.UnsetType | None = UNSET  # unset: whichever entry ended the branch at this point
        passed: list[LocatedEntry] = []
        for place in places:
            entry = place.entry
            # A leaf's successor may name another entry as its parent, and still go on from the leaf's target.
            leads_here = entry.type == "leaf" and entry.append_parent_id == next_id and not passed
            if next_id is not UNSET and entry.id != next_id and not leads_here:
                passed.append(place)
                continue
            passed.clear()
            if entry.type == "leaf":
                next_id = entry.target_id
            elif entry.append_mode == "side" or (next_id is UNSET and entry.type not in TREE_TYPES):
                next_id = UNSET
            else:
                yield place
                next_id = entry.parent_id
            if next_id is None:
                return
            if known_ids is not None and next_id not in known_ids:
                next_id = UNSET
        if passed and known_ids is None:  # A parent's line is gone: carry on from the line before it.
            self.damaged = True
            yield from self._walk(passed, {place.entry.id for place in passed})
