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

from agentproc.shared.sqlite import may_be_damage
from supervisor.base.database import COMPANIONS
from supervisor.base.errors import UserError
from supervisor.base.foreign_database import foreign_database
from supervisor.cli.backup.inventory import Inventory

MAX_DEPTH = 100  # of folders below a root
MAX_PATH_BYTES = 3000  # which leaves room within the system's 4,096 for a longer place to restore to
MAX_HOLE_BYTES = 256 << 20  # of all the sparse files in one root, whose holes are stored as zeros

_SQLITE_HEADER = b"SQLite format 3\0"
_LISTINGS = 3
_SMALL_FILE_BYTES = 64 << 10
# Agents write in these, so a database there is copied as bytes: SQLite would open it by its path.
_AGENTS_OWN = ("sessions", "sandboxes", "set-aside")

Skipped = dict[str, str]  # the reason why a path was not copied, by that path as it can be printed


@dataclass(frozen=True)
class BackupItem:
    """A folder, a link with its `target`, or a file whose `content` is open until the next item is asked for."""

    path: str
    mode: int
    modified: float
    size: int = 0
    content: IO[bytes] | None = None
    target: str | None = None


def read_items(inventory: Inventory, skipped: Skipped, *, may_be_running: bool = True) -> Iterator[BackupItem]:
    """Every item that can be copied. One that cannot is added to `skipped`, and the rest follow.

    A root may be a link. No link below one is followed, since an agent could have planted it.

    The mailbox comes before the transcripts: a message that it still holds is then answered from them, not run again.
    """
    return _Reader(inventory, skipped, may_be_running).items()


def printable_path(path: str) -> str:
    """Bytes that are not UTF-8 are shown as escapes."""
    return os.fsencode(path).decode(errors="backslashreplace")


class _Reader:
    """Walks the roots by descriptor. `trusted` says that no agent can write where it is."""

    def __init__(self, inventory: Inventory, skipped: Skipped, may_be_running: bool) -> None:
        self._may_be_running = may_be_running
        self._inventory = inventory
        self._skipped = skipped
        self._roots = inventory.roots
        self._private = f"{inventory.state}/clawherd/private/"
        self._handled = set(self._roots)  # paths that are copied as a root, or as part of a database's snapshot
        self._root = ""
        self._hole_bytes_left = 0

    def items(self) -> Iterator[BackupItem]:
        for root in self._roots:
            self._root, self._hole_bytes_left = root, MAX_HOLE_BYTES
            yield from self._entry(root, os.path.realpath(root), None, trusted=root == self._inventory.state)

    def _entry(self, path: str, name: str, folder: int | None, trusted: bool) -> Iterator[BackupItem]:
        try:
            if len(os.fsencode(path)) > MAX_PATH_BYTES:
                raise OSError(errno.ENAMETOOLONG, f"its path is longer than {MAX_PATH_BYTES:,} bytes")
            status = os.stat(name, dir_fd=folder, follow_symlinks=False)
            if stat.S_ISLNK(status.st_mode):
                if not any(root.startswith(f"{path}/") for root in self._roots):  # or it becomes that root's folder
                    yield BackupItem(path, status.st_mode, status.st_mtime, target=os.readlink(name, dir_fd=folder))
            elif stat.S_ISDIR(status.st_mode) or stat.S_ISREG(status.st_mode):
                descriptor = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
                try:
                    yield from self._opened(path, descriptor, trusted)
                finally:
                    os.close(descriptor)
        except OSError as error:
            if error.errno not in (errno.ENOENT, errno.ELOOP):  # It went, or was replaced, as we came to it.
                self._skipped[printable_path(path)] = error.strerror or str(error)

    def _opened(self, path: str, descriptor: int, trusted: bool) -> Iterator[BackupItem]:
        status = os.fstat(descriptor)
        if stat.S_ISDIR(status.st_mode):
            if path.count("/") - self._root.count("/") > MAX_DEPTH:
                raise OSError(errno.ENAMETOOLONG, f"it is more than {MAX_DEPTH} folders deep")
            yield BackupItem(path, status.st_mode, status.st_mtime)
            yield from self._folder(path, descriptor, trusted and not path.startswith(self._private))
        elif stat.S_ISREG(status.st_mode):
            self._allow_for_holes(descriptor, status.st_size)
            snapshot = self._snapshot(path) if trusted and _is_database(descriptor) else None
            with snapshot or open(descriptor, "rb", closefd=False) as content:
                size = os.fstat(content.fileno()).st_size if snapshot else status.st_size
                yield BackupItem(path, status.st_mode, status.st_mtime, size, content)

    def _folder(self, path: str, descriptor: int, trusted: bool) -> Iterator[BackupItem]:
        """It is listed again afterwards, for a file that was renamed in the meantime, as a reset does."""
        seen: set[str] = set()
        for _ in range(_LISTINGS):
            names = set(os.listdir(descriptor)) - seen
            seen |= names
            for name in sorted(names, key=lambda name: (name != "clawherd", name)):
                child = f"{path}/{name}"
                if not (child in self._handled or self._inventory.is_excluded(child)):
                    yield from self._entry(child, name, descriptor, trusted and name not in _AGENTS_OWN)

    def _allow_for_holes(self, descriptor: int, size: int) -> None:
        holes = _hole_bytes(descriptor, size) if size > _SMALL_FILE_BYTES else 0
        if holes > self._hole_bytes_left:
            raise OSError(errno.EFBIG, f"it is a sparse file of {size:,} bytes, {size - holes:,} of them data")
        self._hole_bytes_left -= holes

    def _snapshot(self, path: str) -> IO[bytes] | None:
        """A whole copy of a database as of one moment, with what is still in its write-ahead log.

        None if it is too damaged for that. Its files are then copied as they are, for a later salvage.
        """
        is_live = self._may_be_running and path.startswith(f"{self._inventory.state}/clawherd/")
        with tempfile.TemporaryDirectory() as scratch:
            address = f"{Path(path).as_uri()}?mode=ro"
            try:
                with (
                    closing(sqlite3.connect(address, uri=True)) if is_live else foreign_database(Path(path)) as live,
                    closing(sqlite3.connect(f"{scratch}/copy")) as copy,
                ):
                    live.backup(copy)
            except (sqlite3.Error, OSError) as error:
                if may_be_damage(error):
                    return None
                raise UserError(f"cannot copy the database {path}: {error}") from None
            self._handled.update(f"{path}{suffix}" for suffix in COMPANIONS)
            return open(f"{scratch}/copy", "rb")


def _is_database(descriptor: int) -> bool:
    return os.pread(descriptor, len(_SQLITE_HEADER), 0) == _SQLITE_HEADER


def _hole_bytes(descriptor: int, size: int) -> int:
    """Found by seeking, since a file on a compressing file system also takes fewer blocks than its size."""
    data = position = 0
    try:
        while position < size:
            start = os.lseek(descriptor, position, os.SEEK_DATA)
            position = os.lseek(descriptor, start, os.SEEK_HOLE)
            data += position - start
    except OSError as error:
        if error.errno != errno.ENXIO:  # which says that no data follows
            raise
    os.lseek(descriptor, 0, os.SEEK_SET)
    return max(size - data, 0)
