"""The cgroup that systemd delegates to the service, divided so that the kernel holds each worker to its share.

    clawherd.service/gateway         the supervisor and the template
    clawherd.service/agents/NAME     each agent, with its commands
    clawherd.service/helpers/NAME    each channel account and helper

Siblings have equal weights, so a busy agent slows neither the gateway nor the other agents by more than one share.
"""

import errno
import itertools
import logging
import os
import re
from contextlib import suppress
from pathlib import Path

log = logging.getLogger("gateway")

# The units set it beside `Delegate=`. Being able to write is no sign: a user can write to all of their own cgroups.
DELEGATED = "CLAWHERD_DELEGATED_CGROUP"
_MOUNT = Path("/sys/fs/cgroup")
_CONTROLLERS = ("cpu", "memory", "pids")
_MOVES = 20


class Cgroup:
    """One worker's. A controller that the host lacks has no files, so its limit is not set and it counts nothing."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def add(self, pid: int) -> None:
        (self._path / "cgroup.procs").write_text(str(pid))

    def limit(self, memory_bytes: int | None, tasks: int | None) -> None:
        for name, most in (("memory.max", memory_bytes), ("memory.swap.max", memory_bytes), ("pids.max", tasks)):
            self._set(name, most or "max")

    def pids(self) -> list[int]:
        """Also those that `ProtectProc` hides from us, as it does every agent and runner."""
        with suppress(OSError):
            return [int(pid) for pid in (self._path / "cgroup.procs").read_text().split()]
        return []

    def tasks(self) -> int:
        with suppress(OSError):
            return int((self._path / "pids.current").read_text())
        return 0

    def held_bytes(self) -> int:
        """All but the cache, which the kernel can drop."""
        return self._count("memory.stat", "anon") + self.shared_bytes()

    def shared_bytes(self) -> int:
        """In tmpfs files and shared memory of every kind."""
        return self._count("memory.stat", "shmem")

    def ran_out_of_memory(self) -> bool:
        """At its own limit, and not at the service's or the machine's."""
        return self._count("memory.events", "oom") > 0

    def kill(self) -> None:
        self._set("cgroup.kill", 1)

    def remove(self) -> bool:
        """False while a process is left in it."""
        try:
            self._path.rmdir()
        except OSError as error:
            return error.errno != errno.EBUSY
        return True

    def _set(self, name: str, value: int | str) -> None:
        with suppress(OSError):
            (self._path / name).write_text(str(value))

    def _count(self, name: str, key: str) -> int:
        with suppress(OSError):
            if found := re.search(rf"^{key} (\d+)", (self._path / name).read_text(), re.MULTILINE):
                return int(found[1])
        return 0


class DelegatedCgroup:
    """Moves this process and its children to `gateway`. Raises `OSError` if the cgroup is not ours to divide."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._numbers = itertools.count(1)
        offered = (root / "cgroup.controllers").read_text().split()
        self.controllers = [name for name in _CONTROLLERS if name in offered]
        for name in ("gateway", "agents", "helpers"):
            (root / name).mkdir(exist_ok=True)
        self._vacate()
        self._enable_controllers(root / "agents")
        self._enable_controllers(root / "helpers")
        # No worker's cap may come near the service's `TasksMax`, and all agents together leave a quarter of it.
        self.most_tasks: int | None = None
        if "pids" in self.controllers and (of_service := (root / "pids.max").read_text().strip()) != "max":
            self.most_tasks = int(of_service) // 3
            (root / "agents/pids.max").write_text(str(int(of_service) * 3 // 4))

    @classmethod
    def find(cls) -> "DelegatedCgroup | None":
        if not os.environ.get(DELEGATED):
            return None
        try:
            own = Path("/proc/self/cgroup").read_text().partition("0::/")[2].strip()
            return cls(_MOUNT / own) if own else None
        except OSError as error:
            log.warning("the service's cgroup cannot be divided, so caps are only checked from outside: %s", error)
            return None

    def create(self, name: str, *, is_agent: bool) -> Cgroup:
        """Each process gets a new one, since the last one's may still be emptying."""
        label = re.sub(r"[^\w-]", "-", name, flags=re.ASCII)[:100]
        path = self._root / ("agents" if is_agent else "helpers") / f"{label}-{next(self._numbers)}"
        path.mkdir(exist_ok=True)
        return Cgroup(path)

    def _vacate(self) -> None:
        """A cgroup with processes cannot pass controllers on. The template may fork while it is being moved."""
        gateway = Cgroup(self._root / "gateway")
        for _ in range(_MOVES):
            for pid in (self._root / "cgroup.procs").read_text().split():
                with suppress(ProcessLookupError):
                    gateway.add(int(pid))
            with suppress(OSError):
                return self._enable_controllers(self._root)
        return self._enable_controllers(self._root)

    def _enable_controllers(self, path: Path) -> None:
        (path / "cgroup.subtree_control").write_text(" ".join(f"+{name}" for name in self.controllers))
