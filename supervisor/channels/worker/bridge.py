"""Trio as a guest on asyncio's loop: the link needs the one, and the networks' libraries the other.

Both run on one thread, so a library that stalls its loop also stops the heartbeat, and is replaced.
"""

import asyncio
import contextvars
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any, TypeVar

import trio

T = TypeVar("T")


class Bridge:
    def __init__(self, loop: asyncio.AbstractEventLoop, nursery: trio.Nursery) -> None:
        self._loop = loop
        self._nursery = nursery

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

    async def on_trio(self, work: Callable[[], Awaitable[T]]) -> T:
        """From asyncio, wait for a Trio function. It runs to its end even if the wait is cancelled."""
        future: asyncio.Future[T] = self._loop.create_future()

        async def run() -> None:
            try:
                result = await work()
            except Exception as error:
                if not future.done():
                    future.set_exception(error)
            else:
                if not future.done():
                    future.set_result(result)

        self._nursery.start_soon(run)
        return await future


def run_both(main: Callable[[Bridge], Awaitable[None]]) -> None:
    """Run the Trio function `main` to its end. Whatever is left on asyncio is abandoned."""
    loop = asyncio.new_event_loop()
    asyncio.set_event_loop(loop)
    ended: asyncio.Future[Any] = loop.create_future()

    async def guest() -> None:
        async with trio.open_nursery() as nursery:
            await main(Bridge(loop, nursery))
            nursery.cancel_scope.cancel()

    trio.lowlevel.start_guest_run(
        guest,
        run_sync_soon_threadsafe=loop.call_soon_threadsafe,
        run_sync_soon_not_threadsafe=loop.call_soon,
        done_callback=ended.set_result,
    )
    loop.run_until_complete(ended).unwrap()
