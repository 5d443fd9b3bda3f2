"""Blocking work on the disk, in a thread only when that pays."""

import time
from collections.abc import Callable

import trio

_QUICK_SECONDS = 0.003


class DiskChore:
    """One kind of work. Handing it to a thread takes longer than an SSD does, so it goes there only after a slow go.

    Meanwhile it holds up the agent's other sessions, which wait on the same disk.
    """

    def __init__(self) -> None:
        self.seconds = 0.0  # that the last go took

    async def do(self, work: Callable[[], None]) -> None:
        if self.seconds > _QUICK_SECONDS:
            await trio.to_thread.run_sync(self._time, work)
        else:
            await trio.lowlevel.checkpoint_if_cancelled()
            self._time(work)

    def _time(self, work: Callable[[], None]) -> None:
        began = time.monotonic()
        work()
        self.seconds = time.monotonic() - began
