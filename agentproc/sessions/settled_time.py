"""The time by which sessions are deleted for their age. It does not follow a clock that has just jumped ahead."""

from pathlib import Path

import msgspec

from agentproc.shared.disk import open_regular, replace_file

_FILE = ".cleanup-clock.json"
_LARGEST_STEP_SECONDS = 7 * 86_400
_MAX_FILE_BYTES = 1024


class _Clock(msgspec.Struct, rename="camel"):
    version: int = 1
    settled: float = 0
    jumped_at: float | None = None  # when the clock was first seen far past `settled`


def settled_time(folder: Path, now: float) -> float:
    """`now`, unless it is over a week past the last call: then the earlier time, until the new has stood a week.

    A wrong clock is corrected within that week. A server that was really off only keeps its old sessions longer.
    Blocks, and raises `OSError`.
    """
    clock = _read(folder / _FILE)
    jumped_at = min(clock.jumped_at or now, now)
    if now - clock.settled <= _LARGEST_STEP_SECONDS or now - jumped_at >= _LARGEST_STEP_SECONDS:
        clock = _Clock(settled=now)
    else:
        clock = _Clock(settled=clock.settled, jumped_at=jumped_at)
    replace_file(folder / _FILE, msgspec.json.encode(clock))
    return clock.settled


def _read(path: Path) -> _Clock:
    try:
        with open(open_regular(path), "rb") as file:
            return msgspec.json.decode(file.read(_MAX_FILE_BYTES), type=_Clock)
    except (FileNotFoundError, msgspec.DecodeError):
        return _Clock()
