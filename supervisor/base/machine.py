"""How much of this machine a model may use. A container or a service is often given less than there is."""

import math
import os
from collections.abc import Iterator
from pathlib import Path

import psutil

_ROOT = Path("/")


def memory_bytes(root: Path = _ROOT) -> int:
    files = ("memory.max", "memory.high", "memory.limit_in_bytes")
    limits = [int(words[0]) for words in _cgroup_values(root, files) if words[0].isdigit()]
    return min([psutil.virtual_memory().total, *limits])


def cores(root: Path = _ROOT) -> int:
    """llama.cpp's threads wait for each other by spinning, so one too many slows them all."""
    quotas = [words for words in _cgroup_values(root, ("cpu.max",)) if words[0].isdigit()]
    allowed = len(os.sched_getaffinity(0))
    shares = [math.floor(int(quota) / int(period)) for quota, period in quotas]
    return max(1, min(allowed, psutil.cpu_count(logical=False) or allowed, *shares))


def _cgroup_values(root: Path, names: tuple[str, ...]) -> Iterator[list[str]]:
    """The words of the files called `names` in this process's control groups and in all those above them."""
    for line in (root / "proc/self/cgroup").read_text().splitlines():
        _, controller, path = line.split(":", 2)
        group = Path(path.lstrip("/"))
        for level in (group, *group.parents):
            files = (root / "sys/fs/cgroup" / controller / level / name for name in names)
            yield from (file.read_text().split() for file in files if file.exists())
