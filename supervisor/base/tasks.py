"""The one way to start a background task in the gateway, so that no exception in one part ends the others."""

import logging
from collections.abc import Awaitable, Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import TypeVarTuple

import trio

log = logging.getLogger("gateway")

_FIRST_PAUSE_SECONDS = 0.1
_LONGEST_PAUSE_SECONDS = 30
# How long `status` shows a failure after it last happened.
_SHOWN_SECONDS = 3600

ArgsT = TypeVarTuple("ArgsT")


@dataclass
class _Failure:
    error_type: str
    count: int
    last_at: float


class Tasks:
    """Owns the gateway's root nursery. An exception in a task is logged, shown by `status`, and goes no further.

    Tasks are cancelled when the gateway stops.
    """

    def __init__(self, nursery: trio.Nursery) -> None:
        self._nursery = nursery
        self._failures: dict[str, _Failure] = {}

    def start_soon(self, function: Callable[[*ArgsT], Awaitable[object]], *args: *ArgsT) -> None:
        """Run it once."""
        self._nursery.start_soon(self.call, function, *args, name=_name_of(function))

    def keep_running(self, function: Callable[[*ArgsT], Awaitable[object]], *args: *ArgsT) -> None:
        """Run it until it returns: after a failure it starts again, with a pause that doubles up to 30 s."""

        async def supervise() -> None:
            pause = _FIRST_PAUSE_SECONDS
            while True:
                began = trio.current_time()
                if await self.call(function, *args):
                    return
                if trio.current_time() - began > _LONGEST_PAUSE_SECONDS:
                    pause = _FIRST_PAUSE_SECONDS
                await trio.sleep(pause)
                pause = min(pause * 2, _LONGEST_PAUSE_SECONDS)

        self._nursery.start_soon(supervise, name=_name_of(function))

    async def call(self, function: Callable[[*ArgsT], Awaitable[object]], *args: *ArgsT) -> bool:
        """Run it in the calling task. False if it failed."""
        with self.guard(_name_of(function)):
            await function(*args)
            return True
        return False

    @contextmanager
    def guard(self, name: str, *, passing: tuple[type[Exception], ...] = ()) -> Iterator[None]:
        """Contain an exception in the block. Cancellation passes, as do the types in `passing`."""
        try:
            yield
        except passing:
            raise
        except Exception as error:
            log.exception("%s failed", name)
            earlier = self._failures.get(name)
            count = earlier.count + 1 if earlier else 1
            self._failures[name] = _Failure(type(error).__name__, count, trio.current_time())

    def guard_hook(self, hook: Callable[..., object], *passing: type[Exception]) -> AbstractContextManager[None]:
        """`guard`, for a block that calls a feature's `hook`."""
        return self.guard(_name_of(hook), passing=passing)

    def warnings(self) -> list[str]:
        """A line for each task that has failed in the last hour."""
        since = trio.current_time() - _SHOWN_SECONDS
        return [
            f"{name} failed with {failure.error_type}{_times(failure.count)}; see `clawherd logs`"
            for name, failure in self._failures.items()
            if failure.last_at > since
        ]


def _name_of(function: Callable[..., object]) -> str:
    while isinstance(function, partial):
        function = function.func
    if owner := getattr(function, "__self__", None):
        return f"{type(owner).__name__}.{function.__name__}"
    return function.__qualname__.replace(".<locals>", "")


def _times(count: int) -> str:
    return f", {count} times" if count > 1 else ""
