"""Trio's `Event` can be set only once."""

import trio


class ReusableEvent:
    """An event that can be cleared. Use it as a flag (`set`, `clear`) or to announce each change (`notify`)."""

    def __init__(self) -> None:
        self._event = trio.Event()

    def is_set(self) -> bool:
        return self._event.is_set()

    def set(self) -> None:
        self._event.set()

    def clear(self) -> None:
        """Tasks that are waiting go on waiting, and those that `set` has woken still wake."""
        if self._event.is_set():
            self._event = trio.Event()

    def notify(self) -> None:
        """Wake the tasks that are waiting now, and no later one."""
        self.set()
        self.clear()

    async def wait(self) -> None:
        await self._event.wait()

    def upcoming(self) -> trio.Event:
        """The one-time event of the next `set` or `notify`, for a task that must miss none while it works."""
        return self._event
