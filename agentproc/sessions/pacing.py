"""Blocking work on the disk, in a thread only when that pays."""

import time
from collections.abc import Callable
from typing import TypeVar

import trio

_QUICK_SECONDS = 0.003

T = TypeVar("T")


class DiskTask:
    """One kind of work. Handing it to a thread takes longer than an SSD does, so it goes there only after a slow go.

    Meanwhile it holds up the agent's other sessions, which wait on the same disk.
    """

    def __init__(self) -> None:
        self._is_slow = False

    async def do(self, work: Callable[[], T]) -> T:
        if self._is_slow:
            return await trio.to_thread.run_sync(self._time, work)
        await trio.lowlevel.checkpoint_if_cancelled()
        return self._time(work)

    def _time(self, work: Callable[[], T]) -> T:
        began = time.monotonic()
        result = work()
        self._is_slow = time.monotonic() - began > _QUICK_SECONDS
        return result
