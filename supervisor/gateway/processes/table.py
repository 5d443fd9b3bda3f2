"""The supervisor's descendants: which worker each belongs to, how much memory they hold, and which are strays."""

import math
import os
import signal
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import psutil
import trio

from agentproc.protocol.reusable_event import ReusableEvent
from agentproc.shared.heap import return_freed_memory
from agentproc.shared.prctl import adopt_orphans

_BUSY_INTERVAL = 0.25
_IDLE_INTERVAL = 20
_TREES_FRESH_SECONDS = 0.25
_REAP_SECONDS = 5
_POLL_SECONDS = 0.01


@dataclass
class TrackedWorker:
    """A worker's process, and the terms on which it runs."""

    memory_cap: Callable[[], int | None]
    is_busy: Callable[[], bool]
    evict: Callable[[str], None]


class ProcessTable:
    def __init__(self) -> None:
        adopt_orphans()
        self.tenants: dict[int, TrackedWorker] = {}
        # Workers adopt their own orphans, so a process stays in one tree for life and is looked up only once.
        self._root_of: dict[int, int | None] = {}
        self._work_expected = ReusableEvent()
        self._last_trees: dict[int, list[int]] = {}
        self._last_trees_expire = -math.inf

    def expect_work(self) -> None:
        """Watch memory closely until every worker is idle again."""
        self._work_expected.set()

    def memory(self, pid: int) -> int:
        """Bytes held by a worker and all that it started."""
        if trio.current_time() > self._last_trees_expire:  # One look at the machine serves a whole `status`.
            self._last_trees, self._last_trees_expire = self._trees(), trio.current_time() + _TREES_FRESH_SECONDS
        return sum(map(_proportional_bytes, self._last_trees.get(pid, (pid,))))

    async def watch_memory(self) -> None:
        while True:
            with trio.move_on_at(next_beat(_IDLE_INTERVAL)):
                await self._work_expected.wait()
            if self._work_expected.is_set():
                await trio.sleep(_BUSY_INTERVAL)
            self._work_expected.clear()
            with suppress(OSError):  # Out of descriptors, say. The next round tries again.
                self._enforce_caps()
            if not self._work_expected.is_set():
                return_freed_memory()

    async def end(self, pid: int) -> str:
        """Kill a worker and all that it started, and say how it ended. One that has exited keeps its own status."""
        with trio.move_on_after(_REAP_SECONDS, shield=True):
            try:
                return await _kill_and_reap(pid)
            finally:
                self.tenants.pop(pid, None)
                with suppress(OSError):  # Out of descriptors, say. They are ended with the next worker.
                    await self._end_strays()
        return "did not die when killed"

    def _enforce_caps(self) -> None:
        for root, pids in self._trees().items():
            if tenant := self.tenants.get(root):
                if len(pids) > 1 or tenant.is_busy():
                    self.expect_work()
                _enforce_cap(tenant, pids)

    async def _end_strays(self) -> None:
        """End what dead workers left to us. Those are in other sessions; our own short-lived children are not."""
        while strays := [pid for pid, root in self._scan().items() if root == pid and self._is_stray(pid)]:
            for pid in strays:
                await _kill_and_reap(pid)
            self._root_of.clear()

    def _is_stray(self, pid: int) -> bool:
        with suppress(ProcessLookupError):
            return pid not in self.tenants and os.getsid(pid) != os.getsid(0)
        return False

    def _trees(self) -> dict[int, list[int]]:
        trees = {root: [root] for root in self.tenants}
        for pid, root in self._scan().items():
            if root != pid and root in trees:
                trees[root].append(pid)
        return trees

    def _scan(self) -> dict[int, int | None]:
        """Each process on the machine, with the child of ours that it descends from."""
        pids = psutil.pids()
        self._root_of = {
            pid: root for pid in pids if (root := self._root_of.get(pid, 0)) is None or root in self.tenants
        }
        self._root_of.update({pid: pid for pid in self.tenants})
        return {pid: self._find_root(pid) for pid in pids}

    def _find_root(self, pid: int) -> int | None:
        chain = []
        while pid not in self._root_of:
            chain.append(pid)
            try:
                parent = psutil.Process(pid).ppid() if pid > 1 else 0
            except psutil.Error:
                return None  # The chain broke as we climbed. The next scan sees the new parent.
            if parent in (0, os.getpid()):
                self._root_of[pid] = pid if parent else None
            else:
                pid = parent
        self._root_of.update(dict.fromkeys(chain, root := self._root_of[pid]))
        return root


def next_beat(interval: float) -> float:
    """The clock's next multiple of `interval`. Timers that keep to these wake an idle machine together."""
    return (trio.current_time() // interval + 1) * interval


def _enforce_cap(tenant: TrackedWorker, pids: list[int]) -> None:
    cap = tenant.memory_cap()
    # Resident size is quick to read but counts shared pages again for each process, so it only raises suspicion.
    if cap and sum(map(_resident_bytes, pids)) > cap and (held := sum(map(_proportional_bytes, pids))) > cap:
        tenant.evict(f"used {held >> 20} MiB of memory, over its cap of {cap >> 20} MiB")


def _resident_bytes(pid: int) -> int:
    try:
        return psutil.Process(pid).memory_info().rss
    except psutil.Error:
        return 0


def _proportional_bytes(pid: int) -> int:
    try:
        return psutil.Process(pid).memory_full_info().pss
    except psutil.Error:  # Only root may read the page maps of a confined process.
        return _resident_bytes(pid)


async def wait_for_exit(pid: int) -> None:
    """Wait for a child to exit, and leave it to be reaped."""
    try:
        with suppress(ProcessLookupError), open(os.pidfd_open(pid), "rb", buffering=0) as process:
            await trio.lowlevel.wait_readable(process)
    except OSError:  # No descriptor is left to wait on.
        with suppress(ChildProcessError):
            while not os.waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
                await trio.sleep(_POLL_SECONDS)


async def _kill_and_reap(child: int) -> str:
    with suppress(ProcessLookupError, PermissionError):
        os.kill(child, signal.SIGKILL)
    await wait_for_exit(child)
    try:
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    except ChildProcessError:
        return "exited"
    if status >= 0:
        return f"exited with status {status}"
    return f"was ended by signal {-status} ({signal.strsignal(-status)})"
