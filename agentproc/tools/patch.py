"""The `apply_patch` tool. Every change is worked out in memory first, and undone if a later one cannot be made."""

import contextlib
import os
import stat
from collections.abc import Iterator
from contextlib import ExitStack

import msgspec

from agentproc.protocol.frames import CallFailed
from agentproc.tools import files
from agentproc.tools.arguments import ApplyPatch
from agentproc.tools.patch_format import FilePatch, apply_hunks, parse_patch
from agentproc.tools.places import Places
from agentproc.tools.text import editable, encode


class _Change(msgspec.Struct):
    path: str
    before: bytes | None
    after: bytes | None
    mode: int = 0o666
    removed: bool = False  # what was there goes, whether or not something new takes its place


def apply_patch(places: Places, args: ApplyPatch) -> str:
    plan = _Plan(places)
    report = [plan.add(file) for file in parse_patch(args.input)]
    with ExitStack() as steps:
        for change in plan.changes.values():
            with files.named(change.path):
                if change.removed:
                    steps.enter_context(_removed(places, change.path))
                if change.after is not None:
                    steps.enter_context(_stored(places, change, change.after))
    return "\n".join(report)


class _Plan:
    def __init__(self, places: Places) -> None:
        self._places = places
        self.changes: dict[str, _Change] = {}

    def add(self, file: FilePatch) -> str:
        if file.action == "Delete":
            self._remove(file.path)
            return f"Deleted {file.path}"
        if file.action == "Add":
            self._create(file.path, encode(apply_hunks("", file)), 0o666)
            return f"Added {file.path}"
        change = self._open(file.path)
        if change.after is None:
            raise CallFailed(f"{file.path} does not exist. Nothing was changed")
        if file.hunks:
            text, encoding = editable(change.after, file.path)
            change.after = encode(apply_hunks(text, file), encoding)
        patched = change.after
        if not file.move_to:
            return f"Updated {file.path}"
        self._remove(file.path)
        self._create(file.move_to, patched, change.mode)
        return f"Moved {file.path} to {file.move_to}"

    def _key(self, path: str) -> str:
        return os.path.normpath(self._places.absolute(path))

    def _open(self, path: str) -> _Change:
        if (key := self._key(path)) not in self.changes:
            content, mode = _current(self._places, path)
            self.changes[key] = _Change(path, content, content, mode)
        return self.changes[key]

    def _create(self, path: str, content: bytes, mode: int) -> None:
        change = self._open(path)
        if change.after is not None:
            raise CallFailed(f"{path} already exists; update it, or delete it first. Nothing was changed")
        change.after, change.mode = content, mode

    def _remove(self, path: str) -> None:
        earlier = self.changes.get(key := self._key(path))
        only_in_patch = earlier is not None and earlier.before is None and not earlier.removed
        if earlier and earlier.after is None:
            raise CallFailed(f"{path} does not exist. Nothing was changed")
        if not only_in_patch:
            with files.named(path), self._places.locate(path, "remove") as entry:
                if entry.mounted or stat.S_ISDIR(os.lstat(entry.name, dir_fd=entry.directory).st_mode):
                    raise CallFailed(f"{path} is a folder or a mount, which a patch cannot delete")
        self.changes[key] = _Change(path, None, None, removed=not only_in_patch)


def _current(places: Places, path: str) -> tuple[bytes | None, int]:
    try:
        return files.load(places, path, files.MAX_EDIT_BYTES, "change")
    except FileNotFoundError:
        return None, 0o666


@contextlib.contextmanager
def _removed(places: Places, path: str) -> Iterator[None]:
    with places.locate(path, "remove") as entry:
        files.rename(entry.directory, entry.name, aside := files.spare_name())
        try:
            yield
        except BaseException:
            files.rename(entry.directory, aside, entry.name)
            raise
        os.unlink(aside, dir_fd=entry.directory)


@contextlib.contextmanager
def _stored(places: Places, change: _Change, content: bytes) -> Iterator[None]:
    if _current(places, change.path)[0] != change.before:
        raise CallFailed(f"{change.path} changed meanwhile, or is in the patch under two names. Nothing was changed")
    files.store(places, change.path, content, change.mode)
    try:
        yield
    except BaseException:
        if change.before is not None:
            files.store(places, change.path, change.before)
        else:
            with places.locate(change.path, "change") as entry:
                os.unlink(entry.name, dir_fd=entry.directory)
        raise
