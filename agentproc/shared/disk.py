"""How both sides open, write and read files that another process or a person may change."""

import errno
import os
import secrets
import stat
from pathlib import Path


def open_regular(
    path: Path | str, flags: int = os.O_RDONLY, dir_fd: int | None = None, *, only_name: bool = False
) -> int:
    """A descriptor of a regular file. A link in its place is not followed, and a pipe is not waited for.

    `only_name` refuses a file that has a hard link.
    """
    descriptor = os.open(path, flags | os.O_NOFOLLOW | os.O_NONBLOCK | os.O_NOCTTY, 0o600, dir_fd=dir_fd)
    try:
        require_regular(status := os.fstat(descriptor), path)
        if only_name and status.st_nlink > 1:
            raise OSError(errno.EMLINK, "Has a hard link, which is not allowed here; use a copy", str(path))
    except OSError:
        os.close(descriptor)
        raise
    return descriptor


def require_regular(status: os.stat_result, path: Path | str) -> None:
    if stat.S_ISDIR(status.st_mode):
        raise IsADirectoryError(errno.EISDIR, "Is a folder", str(path))
    if not stat.S_ISREG(status.st_mode):
        raise OSError(errno.EINVAL, "Not a regular file", str(path))


def replace_file(path: Path, data: bytes, mode: int = 0o600) -> None:
    """Write, sync and rename. A link at `path` is replaced, not followed."""
    temporary = path.with_name(f".{path.name[:200]}.{secrets.token_hex(4)}.tmp")
    try:
        with open(os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(path)
    except BaseException:
        temporary.unlink(missing_ok=True)
        raise
    sync_directory(path.parent)


def typed_text(data: bytes) -> str:
    """A file whose layout matters, whatever its editor's line ends, and the no-break spaces of text from a web page."""
    return data.decode("utf-8-sig", "replace").replace("\r\n", "\n").replace("\r", "\n").replace("\xa0", " ")


def sync_directory(directory: Path) -> None:
    descriptor = os.open(directory, os.O_RDONLY | os.O_DIRECTORY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
