"""What a call means, apart from how its frames travel: the core that the Trio, asyncio and blocking links share.

Nothing here does I/O or imports an event loop.
"""

import itertools
import logging
from collections.abc import Callable, Mapping
from typing import Any, Generic, TypeVar

from agentproc.protocol.frames import (
    Call,
    CallFailed,
    Cancel,
    Done,
    Failed,
    Item,
    ItemT,
    LinkClosed,
    Request,
    ResultT,
    answer_types,
    describe_unexpected,
    pack,
    unpack,
)

log = logging.getLogger(__name__)

NO_ANSWER_WANTED = 0  # the id of a notification

HandlerT = TypeVar("HandlerT")


def call_frame(request: Request[Any, Any], call_id: int = NO_ANSWER_WANTED) -> Call:
    return Call(call_id, type(request).__name__, pack(request))


class OutgoingCall(Generic[ResultT]):
    """One call that we make, from its `frame` to its `result`."""

    def __init__(
        self,
        call_id: int,
        request: Request[ItemT, ResultT],
        on_item: Callable[[ItemT], None] | None = None,
        on_end: Callable[[], None] | None = None,
    ) -> None:
        self.id = call_id
        self.ended = False
        self._request = request
        self._item_type, self._result_type = answer_types(type(request))
        self._on_item: Callable[[Any], None] | None = on_item
        self._on_end = on_end
        self._result: Any = None
        self._error: Exception | None = None

    def frame(self) -> Call:
        return call_frame(self._request, self.id)

    def receive(self, frame: Item | Done | Failed) -> None:
        """Raises `ProtocolError` for a body of the wrong type. What `on_item` raises ends the call."""
        if isinstance(frame, Done):
            self._result = unpack(frame.body, self._result_type)
            self.end()
        elif isinstance(frame, Failed):
            self.end(CallFailed(frame.message, frame.kind, frame.retry_after))
        else:
            item = unpack(frame.body, self._item_type)
            try:
                if self._on_item:
                    self._on_item(item)
            except Exception as error:
                self.end(error)

    def end(self, error: Exception | None = None) -> None:
        self.ended, self._error = True, error
        if self._on_end:
            self._on_end()

    def result(self) -> ResultT:
        """Once it has ended: the answer, or else its error is raised."""
        if self._error:
            raise self._error
        return self._result  # type: ignore[no-any-return]


class OutgoingCalls:
    """The unanswered calls of one link. It numbers them, routes their answers, and sends `Cancel` when one is due."""

    def __init__(self, send_cancel: Callable[[Cancel], None]) -> None:
        self._send_cancel = send_cancel
        self._ids = itertools.count(1)
        self._open: dict[int, OutgoingCall[Any]] = {}

    def __len__(self) -> int:
        return len(self._open)

    def open(
        self, request: Request[ItemT, ResultT], on_item: Callable[[ItemT], None] | None, on_end: Callable[[], None]
    ) -> OutgoingCall[ResultT]:
        """The caller sends the call's frame, and must `release` it whatever happens."""
        call = OutgoingCall(next(self._ids), request, on_item, on_end)
        self._open[call.id] = call
        return call

    def release(self, call: OutgoingCall[Any]) -> None:
        """Cancel the other side's handler, unless it has answered."""
        if self._open.pop(call.id, None):
            self._send_cancel(Cancel(call.id))

    def receive(self, frame: Item | Done | Failed) -> None:
        """Frames for a call that is no longer open are dropped: they may have crossed its `Cancel`."""
        if not (call := self._open.get(frame.call_id)):
            return
        call.receive(frame)
        if not isinstance(frame, Item):
            self._open.pop(call.id, None)
        elif call.ended:
            self.release(call)

    def fail_all(self, reason: str) -> None:
        calls, self._open = self._open, {}
        for call in calls.values():
            call.end(LinkClosed(reason))


def find_handler(call: Call, handlers: Mapping[str, tuple[type, HandlerT]]) -> tuple[HandlerT, Any]:
    """The handler for a call, and its decoded request. `handlers` has each with its request's type, by name."""
    if call.name not in handlers:
        raise CallFailed(f"unknown request {call.name[:80]!r}", "unknown")
    request_type, handler = handlers[call.name]
    return handler, unpack(call.body, request_type)


def by_request_name(handlers: Mapping[type, HandlerT]) -> dict[str, tuple[type, HandlerT]]:
    return {request_type.__name__: (request_type, handler) for request_type, handler in handlers.items()}


def done_frame(call: Call, result: object) -> Done:
    return Done(call.call_id, pack(result))


def failed_frame(call: Call, error: Exception) -> Failed:
    """A `CallFailed` crosses as it is. Anything else is logged as a bug, and its text stays on this side."""
    if isinstance(error, CallFailed):
        return Failed(call.call_id, error.kind, str(error), error.retry_after)
    log.error("%s failed", call.name, exc_info=error)
    return Failed(call.call_id, "error", describe_unexpected(error))


def answer_blocking(call: Call, handlers: Mapping[type, Callable[[Any], object]]) -> Done | Failed:
    """For work on the owner's files, where an `OSError` is expected and its text names the file to fix."""
    try:
        handler, request = find_handler(call, by_request_name(handlers))
        return done_frame(call, handler(request))
    except CallFailed as error:
        return failed_frame(call, error)
    except OSError as error:
        return failed_frame(call, CallFailed(str(error)))
