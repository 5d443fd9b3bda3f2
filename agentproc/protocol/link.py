"""Typed calls in both directions over one socket: the supervisor to a worker, or the command line to the gateway."""

import itertools
import logging
import socket
from collections.abc import Awaitable, Callable
from typing import Any, Generic, TypeVar

import trio

from agentproc.protocol.frames import (
    MAX_FRAME_BYTES,
    Call,
    CallFailed,
    Cancel,
    Done,
    Failed,
    Frame,
    FrameReader,
    Item,
    ItemT,
    LinkClosed,
    ProtocolError,
    Request,
    ResultT,
    answer_types,
    describe_unexpected,
    encode_frame,
    pack,
    unpack,
)

log = logging.getLogger(__name__)

MAX_OPEN_CALLS = 1024
MAX_UNSENT_BYTES = 4 * MAX_FRAME_BYTES
_BACK_PRESSURE_BYTES = 256 * 1024
_RECEIVE_BYTES = 64 * 1024
_NO_ANSWER_WANTED = 0

RequestT = TypeVar("RequestT", bound=Request[Any, Any])


class Items(Generic[ItemT]):
    """Where a handler streams the items of its answer."""

    def __init__(self, link: "Link", call_id: int) -> None:
        self._link = link
        self._call_id = call_id

    def post(self, item: ItemT) -> None:
        """Queue an item without waiting: for sources that are small or paced by something else."""
        self._link._post(Item(self._call_id, pack(item)))

    async def send(self, item: ItemT) -> None:
        """Send an item at once, then wait while the other side is behind."""
        self._link._send(Item(self._call_id, pack(item)))
        await self._link._keep_pace()


class Handlers:
    """The requests that one end answers. A handler raises `CallFailed` to refuse, and is cancelled with its caller."""

    def __init__(self) -> None:
        self.by_name: dict[str, tuple[type, Callable[[Any, Items[Any]], Awaitable[object]]]] = {}
        self.listeners: dict[str, tuple[type, Callable[[Any], None]]] = {}

    def listen(self, request_type: type[RequestT], listener: Callable[[RequestT], None]) -> None:
        """For `Link.notify`. The listener runs before any later frame is read, so it must neither block nor raise."""
        self.listeners[request_type.__name__] = (request_type, listener)

    def add(self, request_type: type[RequestT], handler: Callable[[RequestT], Awaitable[object]]) -> None:
        self.add_streaming(request_type, lambda request, _items: handler(request))

    def add_streaming(
        self, request_type: type[RequestT], handler: Callable[[RequestT, Items[Any]], Awaitable[object]]
    ) -> None:
        if request_type.__name__ in self.by_name:
            raise ValueError(f"two requests are named {request_type.__name__}")
        self.by_name[request_type.__name__] = (request_type, handler)


class _OpenCall:
    __slots__ = ("ended", "error", "item_type", "on_item", "result", "result_type")

    def __init__(self, request_type: type, on_item: Callable[[Any], None] | None) -> None:
        self.item_type, self.result_type = answer_types(request_type)
        self.on_item = on_item
        self.ended = trio.Event()
        self.result: Any = None
        self.error: Exception | None = None


class Link:
    """One end of a connection. It owns the socket, and works only while a task is in `serve`."""

    def __init__(self, connection: socket.socket, handlers: Handlers | None = None) -> None:
        connection.setblocking(False)
        self._socket = connection
        self._handlers = handlers or Handlers()
        self._ids = itertools.count(1)
        self._made: dict[int, _OpenCall] = {}
        self._serving: dict[int, trio.CancelScope] = {}
        self._unsent = bytearray()
        self._has_unsent = trio.Event()
        self._caught_up = trio.lowlevel.ParkingLot()
        self._scope = trio.CancelScope()
        self._closed_because: str | None = None

    @property
    def busy(self) -> bool:
        return bool(self._made or self._serving)

    @property
    def closed(self) -> bool:
        return self._closed_because is not None

    async def serve(self) -> str:
        """Run until either side closes, fail the calls still open, and return why it closed."""
        try:
            with self._scope:
                async with trio.open_nursery() as nursery:
                    nursery.start_soon(self._write)
                    await self._read(nursery)
        finally:
            self.close()
            self._socket.close()
        return self._closed_because or ""

    def close(self, reason: str = "the connection was closed") -> None:
        self._closed_because = self._closed_because or reason
        self._scope.cancel()
        for call in self._made.values():
            call.error = LinkClosed(self._closed_because)
            call.ended.set()
        self._made.clear()

    async def call(self, request: Request[ItemT, ResultT], on_item: Callable[[ItemT], None] | None = None) -> ResultT:
        """Return the other side's answer, or raise `CallFailed`. Cancelling this cancels the handler there.

        `on_item` runs in the task that reads the socket, so it must not block. What it raises ends the call.
        """
        if self._closed_because:
            raise LinkClosed(self._closed_because)
        call_id = next(self._ids)
        self._send(Call(call_id, type(request).__name__, pack(request)))
        if self._closed_because:
            raise LinkClosed(self._closed_because)
        self._made[call_id] = call = _OpenCall(type(request), on_item)
        try:
            await call.ended.wait()
        finally:
            if self._made.pop(call_id, None):
                self._post(Cancel(call_id))
        if call.error:
            raise call.error
        return call.result  # type: ignore[no-any-return]

    def notify(self, request: Request[None, None]) -> None:
        """Make a call whose answer nobody waits for."""
        self._send(Call(_NO_ANSWER_WANTED, type(request).__name__, pack(request)))

    def _post(self, frame: Frame) -> None:
        """Queue a frame, to go in one write with those that follow it before the next checkpoint."""
        if not self._closed_because:
            self._unsent += encode_frame(frame)
            self._leave_to_writer()

    def _send(self, frame: Frame) -> None:
        """Write a frame that the other side is waiting for, with all that is queued ahead of it."""
        if not self._closed_because:
            self._unsent += encode_frame(frame)
            if not self._flush():
                self._leave_to_writer()

    def _flush(self) -> bool:
        """False if the socket had no room for it all."""
        try:
            while self._unsent:
                del self._unsent[: self._socket.send(self._unsent)]
        except BlockingIOError:
            return False
        except OSError:
            self._unsent.clear()  # The reader sees the end too, after the frames that are still on their way.
        return True

    def _leave_to_writer(self) -> None:
        self._has_unsent.set()
        if len(self._unsent) > MAX_UNSENT_BYTES:
            self.close("the other process stopped reading")

    async def _keep_pace(self) -> None:
        while len(self._unsent) > _BACK_PRESSURE_BYTES:
            await self._caught_up.park()

    # Both loops use the socket directly: Trio's stream would add two scheduler rounds to every frame.
    async def _write(self) -> None:
        while True:
            await self._has_unsent.wait()
            while not self._flush():
                await trio.lowlevel.wait_writable(self._socket)
            self._has_unsent = trio.Event()
            self._caught_up.unpark_all()

    async def _read(self, nursery: trio.Nursery) -> None:
        reader = FrameReader()
        try:
            while True:
                await trio.lowlevel.wait_readable(self._socket)
                if not (data := self._socket.recv(_RECEIVE_BYTES)):
                    break
                for frame in reader.feed(data):
                    self._receive(frame, nursery)
        except ProtocolError as error:
            self.close(str(error))
        except ConnectionError:
            pass
        self.close(str(LinkClosed()))

    def _receive(self, frame: Frame, nursery: trio.Nursery) -> None:
        if isinstance(frame, Call) and frame.name in self._handlers.listeners:
            request_type, listener = self._handlers.listeners[frame.name]
            listener(unpack(frame.body, request_type))
        elif isinstance(frame, Call):
            if len(nursery.child_tasks) > MAX_OPEN_CALLS:
                raise ProtocolError(f"more than {MAX_OPEN_CALLS} calls at once")
            scope = trio.CancelScope()
            if frame.call_id != _NO_ANSWER_WANTED:
                self._serving[frame.call_id] = scope
            nursery.start_soon(self._answer, frame, scope)
        elif isinstance(frame, Cancel):
            if serving := self._serving.get(frame.call_id):
                serving.cancel()
        elif call := self._made.get(frame.call_id):
            self._advance(call, frame)

    def _advance(self, call: _OpenCall, frame: Item | Done | Failed) -> None:
        if isinstance(frame, Done):
            call.result = unpack(frame.body, call.result_type)
        elif isinstance(frame, Failed):
            call.error = CallFailed(frame.message, frame.kind)
        else:
            item = unpack(frame.body, call.item_type)
            try:
                if call.on_item:
                    call.on_item(item)
            except Exception as error:
                call.error = error
                self._post(Cancel(frame.call_id))
            else:
                return
        self._made.pop(frame.call_id, None)  # gone already if the link closed meanwhile
        call.ended.set()

    async def _answer(self, call: Call, scope: trio.CancelScope) -> None:
        try:
            with scope:
                if call.name not in self._handlers.by_name:
                    raise CallFailed(f"unknown request {call.name[:80]!r}", "unknown")
                request_type, handler = self._handlers.by_name[call.name]
                result = await handler(unpack(call.body, request_type), Items(self, call.call_id))
                if call.call_id != _NO_ANSWER_WANTED:
                    self._send(Done(call.call_id, pack(result)))
        except ProtocolError as error:
            self.close(str(error))
        except CallFailed as error:
            self._send(Failed(call.call_id, error.kind, str(error)))
        except Exception as error:
            log.exception("%s failed", call.name)
            self._send(Failed(call.call_id, "error", describe_unexpected(error)))
        finally:
            self._serving.pop(call.call_id, None)
