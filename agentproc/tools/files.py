"""Opening, replacing and removing the files that `Places` finds."""

import contextlib
import errno
import os
import secrets
from collections.abc import Iterator
from typing import BinaryIO

from agentproc.protocol.frames import CallFailed
from agentproc.shared.disk import open_regular, require_regular
from agentproc.tools.places import DirectoryEntry, Intent, Places

MAX_EDIT_BYTES = 16 * 1024 * 1024


@contextlib.contextmanager
def named(path: str) -> Iterator[None]:
    """Make a system error name the path that the model gave, not its last part or a temporary file."""
    try:
        yield
    except OSError as error:
        error.filename, error.filename2 = path, None
        raise


def open_entry(entry: DirectoryEntry, flags: int = os.O_RDONLY) -> BinaryIO:
    """Never opens a pipe or a device, which could block for ever or act on being opened."""
    require_regular(os.lstat(entry.name, dir_fd=entry.directory), entry.name)
    descriptor = open_regular(entry.name, flags, entry.directory, only_name=entry.only_name)
    return open(descriptor, "wb") if flags == os.O_WRONLY else open(descriptor, "rb")


def load(places: Places, path: str, max_bytes: int, intent: Intent = "read") -> tuple[bytes, int]:
    """A whole file and its permission bits."""
    with named(path), places.locate(path, intent) as entry, open_entry(entry) as file:
        return read_all(file, path, max_bytes), os.fstat(file.fileno()).st_mode & 0o777


def read_all(file: BinaryIO, path: str, max_bytes: int) -> bytes:
    if os.fstat(file.fileno()).st_size > max_bytes or len(data := file.read(max_bytes + 1)) > max_bytes:
        raise CallFailed(f"{path} is over the limit of {max_bytes:,} bytes")
    return data


def store(places: Places, path: str, data: bytes, new_mode: int = 0o666) -> None:
    """Make `data` the file's content. An existing file keeps its mode, owner and other names."""
    if path.endswith("/"):
        raise CallFailed(f"{path} names a folder; give a file's path")
    with named(path), places.locate(path, "create") as entry:
        try:
            existing = open_entry(entry, os.O_WRONLY)
        except FileNotFoundError:
            _swap_in(entry, data, new_mode, None)
            return
        with existing:
            if entry.mounted or not _replace(entry, data, existing.fileno()):
                _overwrite(existing, data)


def _replace(entry: DirectoryEntry, data: bytes, old: int) -> bool:
    """Swap in a new file, so that a full disk or a crash leaves the old one, if the new can be its equal."""
    if os.fstat(old).st_nlink > 1:
        return False
    try:
        _swap_in(entry, data, 0o600, old)
    except OSError as error:
        # The folder is closed to us, the owner is not ours to give, the file is a mount point, or a share has no modes.
        if error.errno in (errno.EACCES, errno.EPERM, errno.EINVAL, errno.EROFS, errno.EBUSY, errno.ENOTSUP):
            return False
        raise
    return True


def _overwrite(file: BinaryIO, data: bytes) -> None:
    if data:
        os.posix_fallocate(file.fileno(), 0, len(data))  # so that a full disk shows before anything is lost
    _write_synced(file, data)


def _write_synced(file: BinaryIO, data: bytes) -> None:
    file.write(data)
    file.truncate()
    os.fdatasync(file.fileno())


def _swap_in(entry: DirectoryEntry, data: bytes, mode: int, old: int | None) -> None:
    temporary = spare_name()
    descriptor = os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode, dir_fd=entry.directory)
    try:
        with open(descriptor, "wb") as file:
            if old is not None:
                _copy_attributes(old, descriptor)
            _write_synced(file, data)
        rename(entry.directory, temporary, entry.name)
    except BaseException:
        os.unlink(temporary, dir_fd=entry.directory)
        raise


def _copy_attributes(old: int, new: int) -> None:
    status = os.fstat(old)
    os.fchown(new, status.st_uid, status.st_gid)
    os.fchmod(new, status.st_mode & 0o777)
    with contextlib.suppress(OSError):  # Not every file system has them.
        for name in os.listxattr(old):
            os.setxattr(new, name, os.getxattr(old, name))


def spare_name() -> str:
    return f".clawherd-{secrets.token_hex(6)}.tmp"


def rename(directory: int, old: str, new: str) -> None:
    os.rename(old, new, src_dir_fd=directory, dst_dir_fd=directory)
