"""The `*** Begin Patch` format: reading it, and applying its hunks to a text."""

import re
import unicodedata
from bisect import bisect_left
from collections.abc import Callable, Iterator
from itertools import accumulate, groupby, pairwise

import msgspec

from agentproc.protocol.frames import CallFailed
from agentproc.tools.loose_match import carry_over, indent_of, reindented
from agentproc.tools.text import BOM, PLAIN, newline_of

_HEADER = re.compile(r"\*\*\* (Add|Update|Delete) File: *(\S.*)")
_MOVE = "*** Move to:"
_NUMBERED = re.compile(r"^-\d+(,\d+)? \+\d+(,\d+)? @@.*")  # a unified diff's habit; its numbers are seldom right
_BLANK = (" ", "")
_LINE = re.compile(r"[^\n]*\n")
# From the strictest way to compare lines to the loosest.
_COMPARISONS: tuple[Callable[[str], str], ...] = (
    lambda line: line.rstrip("\r\n"),
    str.rstrip,
    str.strip,
    lambda line: unicodedata.normalize("NFC", line).translate(PLAIN).strip(),
)


class Hunk(msgspec.Struct):
    anchors: list[str] = []
    lines: list[tuple[str, str]] = []  # " ", "-" or "+", and the line
    at_end: bool = False


class FilePatch(msgspec.Struct):
    action: str
    path: str
    move_to: str | None = None
    hunks: list[Hunk] = []


def split_by_file(patch: str) -> list[tuple[str, str]]:
    """Each file's path and its part of the patch. The parts add up to the whole."""
    headers = [header for header in _HEADER.finditer(patch) if patch[header.start() - 1 : header.start()] != "+"]
    starts = [0, *(header.start() for header in headers[1:]), len(patch)]
    paths = [header[2].strip() for header in headers] or [""]
    return [(path, patch[start:end]) for path, (start, end) in zip(paths, pairwise(starts), strict=True)]


def paths_in(patch: str) -> list[str]:
    return [header[2].strip() for header in _HEADER.finditer(patch)]


def parse_patch(patch: str) -> list[FilePatch]:
    lines = patch.replace("\r\n", "\n").strip().split("\n")
    if lines[0].startswith(("<<", "```")):  # wrapped as a here-document or a code block
        lines = lines[1:-1]
    if len(lines) < 3 or lines[0].strip() != "*** Begin Patch" or lines[-1].strip() != "*** End Patch":
        raise CallFailed("A patch is '*** Begin Patch', at least one file's change, then '*** End Patch'")
    sections: list[tuple[FilePatch, list[str]]] = []
    for line in lines[1:-1]:
        if header := _HEADER.fullmatch(line.rstrip()):
            sections.append((FilePatch(header[1], header[2]), []))
        elif sections:
            sections[-1][1].append(line)
        elif line.strip():
            raise CallFailed(f"Expected '*** Add File:', '*** Update File:' or '*** Delete File:', not {line[:80]!r}")
    for file, body in sections:
        _parse_body(file, body)
    if not sections:
        raise CallFailed("The patch names no file")
    return [file for file, _ in sections]


def _parse_body(file: FilePatch, body: list[str]) -> None:
    while body and not body[-1]:
        body.pop()
    if file.action == "Update" and body and body[0].startswith(_MOVE):
        file.move_to = body.pop(0).removeprefix(_MOVE).strip()
    marks = {"Add": "+", "Update": " -+", "Delete": ""}[file.action]
    hunks = [Hunk()]
    for line in body:
        if line.startswith("@@") and file.action == "Update":
            if set(hunks[-1].lines) == {_BLANK}:
                hunks[-1].lines.clear()
            elif hunks[-1].lines:
                hunks.append(Hunk())
            if anchor := _NUMBERED.sub("", line[2:].strip()):
                hunks[-1].anchors.append(anchor)
        elif line.strip() == "*** End of File":
            hunks[-1].at_end = True
        elif marks and line[:1] in marks:
            hunks[-1].lines.append((line[:1] or marks[0], line[1:]))
        elif not line.startswith("\\ No newline"):
            expected = f"a line that starts with one of {marks!r}" if marks else "the next file"
            raise CallFailed(f"{file.path}: expected {expected}, not {line[:80]!r}")
    file.hunks = [hunk for hunk in hunks if set(hunk.lines) - {_BLANK}]
    if file.action == "Update" and not (file.hunks or file.move_to):
        raise CallFailed(f"{file.path}: the update has no changes")


def apply_hunks(text: str, file: FilePatch) -> str:
    """Context lines stay as they were in the file, as do a byte-order mark and a missing last newline."""
    mark = BOM if text.startswith(BOM) else ""
    text = text.removeprefix(BOM)
    newline = newline_of(text)
    unfinished = bool(text) and not text.endswith("\n")
    lines = _LINE.findall(text + newline * unfinished)
    finder = _Finder(lines)
    result: list[str] = []
    done = 0
    for hunk in file.hunks:
        start, changes = _place(hunk, finder, done, file.path)
        result += lines[done:start]
        done = start + sum(sign != "+" for sign, _ in changes)
        result += _patched(lines[start:done], _indented_as(lines[start:done], changes, file.path), newline)
    patched = mark + "".join(result + lines[done:])
    return patched.removesuffix(newline) if unfinished else patched


def _patched(found: list[str], changes: list[tuple[str, str]], newline: str) -> Iterator[str]:
    remaining = iter(found)
    for is_context, group in groupby(changes, key=lambda change: change[0] == " "):
        run = list(group)
        stored = "".join(next(remaining) for sign, _ in run if sign != "+")
        old, new = ("".join(f"{line}\n" for sign, line in run if sign == side) for side in "-+")
        yield stored if is_context else carry_over(stored, old, new, newline)


def _indented_as(found: list[str], changes: list[tuple[str, str]], path: str) -> list[tuple[str, str]]:
    """The hunk as it would be had the model quoted the file's indentation."""
    quoted = list(zip((change for change in changes if change[0] != "+"), found, strict=True))
    # A context line that is one space short only lacks its sign, which says nothing about the added lines.
    matched = [
        (line, stored) for (sign, line), stored in quoted if sign == "-" or indent_of(stored) != f" {indent_of(line)}"
    ]
    remaining = iter(found)
    result = []
    for sign, line in changes:
        if sign != "+":
            stored = next(remaining)
            result.append((sign, indent_of(stored) + line.lstrip() if line.strip() else line))
        elif (added := reindented(line, matched)) is not None:
            result.append((sign, added))
        else:
            raise CallFailed(f"{path}: the hunk is not indented as the file is; copy it exactly. Nothing was changed")
    return result


def _place(hunk: Hunk, finder: "_Finder", start: int, path: str) -> tuple[int, list[tuple[str, str]]]:
    """The index of the line at which the hunk begins, and its lines."""
    lines, changes = finder.lines, list(hunk.lines)
    old = [line for sign, line in changes if sign != "+"]
    for anchor in hunk.anchors:
        if (found := finder.find([anchor], start)) is None:  # It is often only the start of a line.
            found = next(
                (index for index in range(start, len(lines)) if lines[index].lstrip().startswith(anchor)), None
            )
        if found is None:
            raise CallFailed(f"{path}: the line {anchor[:200]!r} was not found. Nothing was changed")
        # The anchor is often repeated as the first line of context.
        start = found if old and old[0].strip() == lines[found].strip() else found + 1
    while old:
        earliest = max(start, len(lines) - len(old)) if hunk.at_end else start
        if (found := finder.find(old, earliest)) is not None:
            if not hunk.anchors and (rival := finder.rival(old, found)) is not None:
                raise CallFailed(
                    f"{path}: a hunk is not in the file exactly, and resembles both line {found + 1} and line "
                    f"{rival + 1}; copy it exactly, or add the lines around it. Nothing was changed"
                )
            return found, changes
        if changes[-1] != _BLANK:
            missing = "\n".join(old)[:1000]
            raise CallFailed(
                f"{path}: these lines were not found, in the order of the hunks. Nothing was changed\n{missing}"
            )
        while changes[-1] == _BLANK:  # They only set this hunk apart from the next.
            del changes[-1], old[-1]
    return start if hunk.anchors and not hunk.at_end else len(lines), changes


class _Finder:
    """Finds runs of lines. The file is reduced once for each comparison, however many hunks there are."""

    def __init__(self, lines: list[str]) -> None:
        self.lines = lines
        self._reduced: dict[Callable[[str], str], tuple[str, list[int]]] = {}  # the text, and where each line starts

    def find(self, sought: list[str], start: int) -> int | None:
        for reduce in _COMPARISONS:
            if (found := self._find(reduce, sought, start)) is not None:
                return found
        return None

    def rival(self, sought: list[str], found: int) -> int | None:
        """A later place that matches as well as a loose match does. Of exact matches, the format means the first."""
        reduce = next(each for each in _COMPARISONS if self._find(each, sought, found) == found)
        return None if reduce is _COMPARISONS[0] else self._find(reduce, sought, found + 1)

    def _find(self, reduce: Callable[[str], str], sought: list[str], start: int) -> int | None:
        if reduce not in self._reduced:
            parts = list(map(reduce, self.lines))
            self._reduced[reduce] = "\n".join(["", *parts, ""]), [0, *accumulate(len(part) + 1 for part in parts)]
        text, offsets = self._reduced[reduce]
        position = text.find("\n".join(["", *map(reduce, sought), ""]), offsets[start])
        return bisect_left(offsets, position) if position >= 0 else None
