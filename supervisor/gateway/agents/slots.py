"""An agent's `maxConcurrent`, shared fairly between those who want a turn."""

from collections.abc import AsyncIterator, Hashable
from contextlib import asynccontextmanager

import trio

from supervisor.base.shares import admit


class TurnSlots:
    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._running: dict[trio.Event, Hashable] = {}
        self._waiting: dict[trio.Event, Hashable] = {}

    def set_limit(self, limit: int) -> None:
        self._limit = limit
        self._advance()

    @asynccontextmanager
    async def taken_by(self, holder: Hashable) -> AsyncIterator[None]:
        self._waiting[admitted := trio.Event()] = holder
        try:
            self._advance()
            await admitted.wait()
            yield
        finally:
            self._waiting.pop(admitted, None)
            self._running.pop(admitted, None)
            self._advance()

    def _advance(self) -> None:
        waiting = ((holder, event) for event, holder in self._waiting.items())
        for event in admit(self._limit, self._running.values(), waiting):
            self._running[event] = self._waiting.pop(event)
            event.set()
