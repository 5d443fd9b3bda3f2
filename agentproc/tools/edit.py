"""The `write` and `edit` tools."""

import bisect
import itertools
import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress

from agentproc.protocol.frames import CallFailed
from agentproc.tools import files
from agentproc.tools.arguments import Edit, Replacement, Write
from agentproc.tools.loose_match import carry_over
from agentproc.tools.places import Places
from agentproc.tools.text import PLAIN, SNIFF_BYTES, editable, encode, newline_of, refuse_document

_CARRIAGE_RETURN = re.compile(r"\r(?=\n)")
_TRAILING_SPACE = re.compile(r"(?<![ \t\r])[ \t\r]++(?=\n)")
_SPACES = " \t" + "".join(chr(code) for code, plain in PLAIN.items() if plain == " ")


def write(places: Places, args: Write) -> str:
    # Whatever else is wrong with the path, storing says so.
    with suppress(OSError), places.locate(args.path, "change") as entry, files.open_entry(entry) as existing:
        refuse_document(existing.read(SNIFF_BYTES), args.path)
    data = args.content.encode()
    files.store(places, args.path, data)
    return f"Wrote {len(data)} bytes to {args.path}"


def edit(places: Places, args: Edit) -> str:
    before, _ = files.load(places, args.path, files.MAX_EDIT_BYTES, "change")
    text, encoding = editable(before, args.path)
    after = encode(replace(text, args.edits), encoding)
    if after == before:
        return f"{args.path} is unchanged: the new text is the same as the old"
    files.store(places, args.path, after)
    return f"Replaced {len(args.edits)} passage{'s' * (len(args.edits) > 1)} in {args.path}"


class _View:
    """A text without the characters that `ignored` matches, which can say where a passage lies in the original."""

    def __init__(self, text: str, ignored: re.Pattern[str]) -> None:
        self._ignored = ignored
        self._text = ignored.sub("", text)
        self._gaps: list[int] = []
        self._dropped = [0]
        for gap in ignored.finditer(text):
            self._gaps.append(gap.start() - self._dropped[-1])
            self._dropped.append(self._dropped[-1] + len(gap[0]))

    def find(self, passage: str, label: str) -> tuple[int, int] | None:
        passage = self._ignored.sub("", passage)
        if (start := self._text.find(passage)) < 0:
            return None
        if (again := self._text.find(passage, start + 1)) >= 0:
            first, second = (self._text.count("\n", 0, position) + 1 for position in (start, again))
            raise CallFailed(f"{label} occurs more than once (lines {first} and {second}); add the text around it")
        return self._original(start), self._original(start + len(passage))

    def _original(self, position: int) -> int:
        return position + self._dropped[bisect.bisect_left(self._gaps, position)]


def replace(text: str, edits: Sequence[Replacement]) -> str:
    """Every character that the edits do not change stays as it was, inside a passage too."""
    exact, loose = _View(text, _CARRIAGE_RETURN), None
    newline = newline_of(text)
    changes = []
    for number, change in enumerate(edits):
        label = f"edits[{number}].oldText" if len(edits) > 1 else "oldText"
        if not (span := exact.find(change.old_text, label)):
            loose = loose or _View(text.translate(PLAIN), _TRAILING_SPACE)
            plain = change.old_text.translate(PLAIN)
            # Some programs store an accent apart from its letter, which no model types.
            span = loose.find(plain, label) or loose.find(unicodedata.normalize("NFD", plain), label)
        if not span:
            hint = "leave out \ufffd, which stands for damaged bytes"
            hint = hint if "\ufffd" in change.old_text else "read the file and copy the text exactly"
            raise CallFailed(f"{label} is not in the file; {hint}. Nothing was changed")
        start, end = span
        old, new = (each.replace("\r\n", "\n") for each in (change.old_text, change.new_text))
        if old.startswith("\n"):  # The space that ends the line before was not quoted.
            start = end - len(text[start:end].lstrip(_SPACES))
        changes.append((start, end, carry_over(text[start:end], old, new, newline)))
    changes.sort()
    if any(later[0] < earlier[1] for earlier, later in itertools.pairwise(changes)):
        raise CallFailed("Two edits overlap; merge them into one. Nothing was changed")
    pieces: list[str] = []
    done = 0
    for start, end, new_text in changes:
        pieces += text[done:start], new_text
        done = end
    return "".join(pieces) + text[done:]
