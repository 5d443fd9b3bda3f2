"""The names of a workspace's files, for a small model, which never thinks of listing a folder."""

import itertools
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from agentproc.protocol.frames import CallFailed
from agentproc.protocol.messages import Message, UserMessage
from agentproc.tools.places import Places, scan
from agentproc.workspace.files import ALL_FILES

_START = "[Files: "
_MAX_CHARS = 400
_MAX_ENTRIES = 200  # of one folder
_MAX_FOLDERS = 20
_MAX_SUGGESTED = 3
_MAX_TEXT_CHARS = 2000
_WORD = re.compile(r"[^\W\d_]{3,}")
_COMMON_WORDS = ("the", "and", "for", "you", "how", "what", "with", "from", "this", "that", "our", "new")
_OUR_OWN = (*ALL_FILES, "memory", "groups", "media", "skills", "openclaw-workspace-state.json")


def files_note(places: Places, text: str, earlier: Sequence[Message]) -> str:
    """Lines for the preface of the message `text`: the newest files, if they are news, and those that it suggests."""
    names = _newest_first(places)
    words = _stems(text[:_MAX_TEXT_CHARS])
    shared = {name: len(words & _stems(os.path.splitext(name)[0])) for name in names}
    most = max(shared.values(), default=0)
    suggested = [name for name in names if most and shared[name] == most][:_MAX_SUGGESTED]
    listing = _listing(names)
    lines = ["" if listing == _last_listing(earlier) else listing]
    if suggested:
        lines.append(f"[To answer, you may need to read {' or '.join(suggested)}]")
    return "\n".join(filter(None, lines))


def _stems(text: str) -> set[str]:
    """Roughly enough that "birthday" finds birthdays.md."""
    return {word.removesuffix("s")[:6] for word in _WORD.findall(text.lower()) if word not in _COMMON_WORDS}


def _listing(names: list[str]) -> str:
    lengths = itertools.accumulate(len(name) + 2 for name in names)
    shown = sorted(name for name, length in zip(names, lengths, strict=True) if length <= _MAX_CHARS)
    return f"{_START}{', '.join(shown)}{', …' * (len(shown) < len(names))}]" if shown else ""


def _last_listing(messages: Sequence[Message]) -> str:
    prefaces = (message.preface or "" for message in reversed(messages) if isinstance(message, UserMessage))
    return next((line for preface in prefaces for line in preface.split("\n") if line.startswith(_START)), "")


def _newest_first(places: Places) -> list[str]:
    """Down to one folder deep."""
    entries = [entry for entry in _entries(places, ".") if entry[0] not in _OUR_OWN]
    folders = sorted(name for name, changed in entries if changed is None)[:_MAX_FOLDERS]
    entries += [(f"{folder}/{name}", changed) for folder in folders for name, changed in _entries(places, folder)]
    return [name for _, name in sorted((-changed, name) for name, changed in entries if changed is not None)]


def _entries(places: Places, folder: str) -> Iterator[tuple[str, float | None]]:
    """Each with the time of its last change, or None for a folder."""
    with suppress(OSError, CallFailed), places.locate(folder, "read") as located, scan(located) as found:
        for entry in itertools.islice(filter(_is_plain, found), _MAX_ENTRIES):
            is_folder = entry.is_dir(follow_symlinks=False)
            yield entry.name, None if is_folder else entry.stat(follow_symlinks=False).st_mtime


def _is_plain(entry: os.DirEntry[str]) -> bool:
    """No name may close the bracket or start a line."""
    return entry.name.isprintable() and not entry.name.startswith(".") and "]" not in entry.name
