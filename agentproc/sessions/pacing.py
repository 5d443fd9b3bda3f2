"""Blocking work on the disk, in a thread only when that pays."""

import time
from collections.abc import Callable
from typing import TypeVar

import trio

from agentproc.shared.threads import run_in_thread

_QUICK_SECONDS = 0.003

T = TypeVar("T")


class DiskTask:
    """Runs one kind of blocking work in place, or in a thread if its last run was slow.

    Handing work to a thread takes longer than an SSD does. Work that runs in place holds up the agent's other
    sessions, which wait on the same disk.
    """

    def __init__(self) -> None:
        self._is_slow = False

    async def do(self, work: Callable[[], T]) -> T:
        if self._is_slow:
            return await run_in_thread(self._time, work)
        await trio.lowlevel.checkpoint_if_cancelled()
        return self._time(work)

    def _time(self, work: Callable[[], T]) -> T:
        began = time.monotonic()
        result = work()
        self._is_slow = time.monotonic() - began > _QUICK_SECONDS
        return result
