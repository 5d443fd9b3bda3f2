"""Blocking work off the event loop, which still gets done while the process limit allows no new thread."""

from collections.abc import Awaitable, Callable
from contextlib import nullcontext
from functools import partial
from typing import TypeVar, TypeVarTuple

import trio

_RETRY_SECONDS = 0.2

T = TypeVar("T")
ArgsT = TypeVarTuple("ArgsT")


async def run_in_thread(
    function: Callable[[*ArgsT], T],
    *args: *ArgsT,
    abandon_on_cancel: bool = False,
    limiter: trio.CapacityLimiter | None = None,
) -> T:
    """As `trio.to_thread.run_sync`, but a thread that cannot be started is no error.

    Work that may be abandoned can take long, so it waits for a thread. Other work is short, and runs on the event loop.
    """
    has_begun = False

    def work() -> T:
        nonlocal has_begun
        has_begun = True
        return function(*args)

    in_thread = partial(trio.to_thread.run_sync, work, abandon_on_cancel=abandon_on_cancel, limiter=limiter)
    while True:
        try:
            return await in_thread()
        except RuntimeError as error:
            if has_begun or not _is_thread_shortage(error):
                raise
        if not abandon_on_cancel:
            async with limiter or nullcontext():
                return function(*args)
        await trio.sleep(_RETRY_SECONDS)


async def when_thread_starts(call: Callable[[], Awaitable[T]]) -> T:
    """For Trio's own calls that begin in a thread, such as looking up a host: try again until that thread starts."""
    while True:
        try:
            return await call()
        except RuntimeError as error:
            if not _is_thread_shortage(error):
                raise
        await trio.sleep(_RETRY_SECONDS)


def _is_thread_shortage(error: RuntimeError) -> bool:
    return str(error) == "can't start new thread"  # CPython has no type or number for it.
