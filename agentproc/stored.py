"""Reading state files that OpenClaw, the owner or the agent's own commands may have written."""

import errno
import json
import os
import stat
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TypeVar

import msgspec

T = TypeVar("T")

UNREADABLE_JSON = (ValueError, msgspec.DecodeError, RecursionError)


def open_regular(path: Path | str, flags: int = os.O_RDONLY, dir_fd: int | None = None) -> int:
    """A descriptor of a regular file. A link in its place is not followed, and a pipe is not waited for."""
    descriptor = os.open(path, flags | os.O_NOFOLLOW | os.O_NONBLOCK | os.O_NOCTTY, 0o600, dir_fd=dir_fd)
    try:
        require_regular(os.fstat(descriptor), path)
    except OSError:
        os.close(descriptor)
        raise
    return descriptor


def require_regular(status: os.stat_result, path: Path | str) -> None:
    if stat.S_ISDIR(status.st_mode):
        raise IsADirectoryError(errno.EISDIR, "Is a folder", str(path))
    if not stat.S_ISREG(status.st_mode):
        raise OSError(errno.EINVAL, "Not a regular file", str(path))


def decode_json(data: bytes | msgspec.Raw, decoder: "msgspec.json.Decoder[T]") -> T:
    """Decode JSON, with the halves of surrogate pairs that JavaScript leaves when it cuts a string."""
    try:
        return decoder.decode(data)
    except UNREADABLE_JSON:
        return decoder.decode(well_formed(json.loads(bytes(data).decode("utf-8-sig", "replace"))))


def well_formed(value: Any) -> bytes:
    """`value` as JSON, with U+FFFD for each lone surrogate."""
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace").encode()


def iso_now() -> str:
    """The time as JavaScript writes it."""
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def epoch_ms(value: object) -> int:
    """A stored time, whether epoch milliseconds or ISO text; 0 for anything else."""
    try:
        if isinstance(value, str):
            return round(datetime.fromisoformat(value).timestamp() * 1000)
        return int(value) if isinstance(value, int | float) and 0 < value < 2**53 else 0
    except (ValueError, OverflowError):
        return 0
