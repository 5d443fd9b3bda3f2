"""Trio as a guest on asyncio's loop: the link needs the one, and Playwright the other.

Both run on one thread, so a library that stalls its loop also stops the heartbeat, and is replaced.
"""

import asyncio
import contextvars
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any, TypeVar

import trio

T = TypeVar("T")


class Bridge:
    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self._loop = loop

    async def on_asyncio(self, work: Coroutine[Any, Any, T]) -> T:
        """From Trio, wait for an asyncio coroutine. Cancelling the wait cancels it."""
        done = trio.Event()
        task = self._loop.create_task(work, context=contextvars.Context())
        task.add_done_callback(lambda _: done.set())
        try:
            await done.wait()
        finally:
            task.cancel()
        return task.result()


def run_both(main: Callable[[Bridge], Awaitable[None]]) -> None:
    """Run the Trio function `main` to its end. Whatever is left on asyncio is abandoned."""
    loop = asyncio.new_event_loop()
    asyncio.set_event_loop(loop)
    ended: asyncio.Future[Any] = loop.create_future()

    trio.lowlevel.start_guest_run(
        main,
        Bridge(loop),
        run_sync_soon_threadsafe=loop.call_soon_threadsafe,
        run_sync_soon_not_threadsafe=loop.call_soon,
        done_callback=ended.set_result,
    )
    loop.run_until_complete(ended).unwrap()
