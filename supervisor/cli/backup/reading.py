"""Reads a set-up's files while its gateway may be running, and its agents changing them."""

import errno
import os
import sqlite3
import stat
import tempfile
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from supervisor.base.errors import UserError
from supervisor.base.foreign_database import foreign_database
from supervisor.cli.backup.inventory import Inventory

_SQLITE_HEADER = b"SQLite format 3\0"
_SQLITE_COMPANIONS = ("-wal", "-shm", "-journal")
_LISTINGS = 3
# Agents write in these, so a database there is copied as bytes: SQLite would open it by its path.
_AGENTS_OWN = ("sessions", "sandboxes", "set-aside")


@dataclass(frozen=True)
class BackupItem:
    """A folder, a link with its `target`, or a file whose `content` is open until the next item is asked for."""

    path: str
    mode: int
    modified: float
    size: int = 0
    content: IO[bytes] | None = None
    target: str | None = None


def read_items(inventory: Inventory, *, may_be_running: bool = True) -> Iterator[BackupItem]:
    """A root may be a link. No link below one is followed, since an agent could have planted it.

    The mailbox comes before the transcripts: a message that it still holds is then answered from them, not run again.
    """
    return _Reader(inventory, may_be_running).items()


class _Reader:
    def __init__(self, inventory: Inventory, may_be_running: bool) -> None:
        self._may_be_running = may_be_running
        self._inventory = inventory
        self._roots = inventory.roots
        self._elsewhere = set(self._roots)
        self._private = f"{inventory.state}/clawherd/private/"

    def items(self) -> Iterator[BackupItem]:
        for root in self._roots:
            yield from self._entry(root, os.path.realpath(root), None, trusted=root == self._inventory.state)

    def _entry(self, path: str, name: str, folder: int | None, trusted: bool) -> Iterator[BackupItem]:
        try:
            status = os.stat(name, dir_fd=folder, follow_symlinks=False)
            if stat.S_ISLNK(status.st_mode):
                if not any(root.startswith(f"{path}/") for root in self._roots):  # or it becomes that root's folder
                    yield BackupItem(path, status.st_mode, status.st_mtime, target=os.readlink(name, dir_fd=folder))
                return
            if not (stat.S_ISDIR(status.st_mode) or stat.S_ISREG(status.st_mode)):
                return
            descriptor = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
        except OSError as error:
            if error.errno in (errno.ENOENT, errno.ELOOP):  # It went, or was replaced, as we came to it.
                return
            raise UserError(f"cannot read {path}: {error.strerror}") from None
        try:
            yield from self._opened(path, descriptor, trusted)
        finally:
            os.close(descriptor)

    def _opened(self, path: str, descriptor: int, trusted: bool) -> Iterator[BackupItem]:
        status = os.fstat(descriptor)
        if stat.S_ISDIR(status.st_mode):
            yield BackupItem(path, status.st_mode, status.st_mtime)
            yield from self._folder(path, descriptor, trusted and not path.startswith(self._private))
        elif stat.S_ISREG(status.st_mode):
            is_database = trusted and _is_database(descriptor)
            is_live = self._may_be_running and path.startswith(f"{self._inventory.state}/clawherd/")
            with _snapshot(path, is_live) if is_database else open(descriptor, "rb", closefd=False) as content:
                size = os.fstat(content.fileno()).st_size
                yield BackupItem(path, status.st_mode, status.st_mtime, size, content)

    def _folder(self, path: str, descriptor: int, trusted: bool) -> Iterator[BackupItem]:
        """It is listed again afterwards, for a file that was renamed in the meantime, as a reset does."""
        seen: set[str] = set()
        for _ in range(_LISTINGS):
            names = set(os.listdir(descriptor)) - seen
            seen |= names
            for name in sorted(names, key=lambda name: (name != "clawherd", name)):
                child = f"{path}/{name}"
                in_snapshot = trusted and name.endswith(_SQLITE_COMPANIONS) and name.rpartition("-")[0] in seen
                if not (in_snapshot or child in self._elsewhere or self._inventory.is_left_behind(child)):
                    yield from self._entry(child, name, descriptor, trusted and name not in _AGENTS_OWN)


def _is_database(descriptor: int) -> bool:
    return os.pread(descriptor, len(_SQLITE_HEADER), 0) == _SQLITE_HEADER


def _snapshot(path: str, is_live: bool) -> IO[bytes]:
    """A whole copy of a database as of one moment, with what is still in its write-ahead log."""
    with tempfile.TemporaryDirectory() as scratch:
        address = f"{Path(path).as_uri()}?mode=ro"
        try:
            with (
                closing(sqlite3.connect(address, uri=True)) if is_live else foreign_database(Path(path)) as live,
                closing(sqlite3.connect(f"{scratch}/copy")) as copy,
            ):
                live.backup(copy)
        except sqlite3.Error as error:
            raise UserError(f"cannot copy the database {path}: {error}") from None
        return open(f"{scratch}/copy", "rb")
