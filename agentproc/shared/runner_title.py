"""A runner's process title, which says how much shared memory its commands have left behind.

Only root may look into a runner, so between two commands its title is all that the supervisor can read.
"""

import os
import re
from contextlib import suppress
from pathlib import Path

_TITLE = re.compile(r"clawherd runner shm=(\d+):(\d+) ipc=(\d+)")


def used_bytes(path: str) -> int:
    """Of the file system that holds `path`."""
    usage = os.statvfs(path)
    return (usage.f_blocks - usage.f_bfree) * usage.f_frsize


def runner_title() -> str:
    """For a runner in namespaces, whose `/dev/shm` and System V segments are its own."""
    segments = 0
    with suppress(OSError):
        rows = Path("/proc/sysvipc/shm").read_text().splitlines()[1:]
        segments = sum(int(row.split()[-2]) for row in rows)
    with suppress(OSError):
        return f"clawherd runner shm={os.stat('/dev/shm').st_dev}:{used_bytes('/dev/shm')} ipc={segments}"
    return "clawherd runner"


def parse_runner_title(title: str) -> tuple[int, int, int] | None:
    """The device of its `/dev/shm`, the bytes there, and the bytes in System V segments."""
    found = _TITLE.match(title)
    return (int(found[1]), int(found[2]), int(found[3])) if found else None
