"""Typed calls in both directions over one socket: the supervisor to a worker, or the command line to the gateway."""

import socket
from collections.abc import Awaitable, Callable
from typing import Any, Generic, TypeVar

import trio

from agentproc.protocol.calls import NO_ANSWER_WANTED, OutgoingCalls, call_frame, done_frame, failed_frame, find_handler
from agentproc.protocol.frames import (
    MAX_FRAME_BYTES,
    Call,
    Cancel,
    Frame,
    FrameReader,
    Item,
    ItemT,
    LinkClosed,
    ProtocolError,
    Request,
    ResultT,
    encode_frame,
    pack,
)
from agentproc.protocol.reusable_event import ReusableEvent

MAX_OPEN_CALLS = 1024
MAX_UNSENT_BYTES = 4 * MAX_FRAME_BYTES
_BACK_PRESSURE_BYTES = 256 * 1024
_RECEIVE_BYTES = 64 * 1024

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
        await self._link._wait_for_peer()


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


class Link:
    """One end of a connection. It owns the socket, and works only while a task is in `serve`.

    Every call ends: in its answer, or in `LinkClosed`. The other side is not trusted, so the link closes on a
    malformed frame, on more than `MAX_OPEN_CALLS` calls at once, and when `MAX_UNSENT_BYTES` wait unread.
    """

    def __init__(self, connection: socket.socket, handlers: Handlers | None = None) -> None:
        connection.setblocking(False)
        self._socket = connection
        self._handlers = handlers or Handlers()
        self._outgoing = OutgoingCalls(self._post)
        self._serving: dict[int, trio.CancelScope] = {}
        self._unsent = bytearray()
        self._has_unsent = ReusableEvent()
        self._caught_up = trio.lowlevel.ParkingLot()
        self._scope = trio.CancelScope()
        self._closed_because: str | None = None

    @property
    def busy(self) -> bool:
        return bool(self._outgoing or self._serving)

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
        self._outgoing.fail_all(self._closed_because)

    async def call(self, request: Request[ItemT, ResultT], on_item: Callable[[ItemT], None] | None = None) -> ResultT:
        """Return the other side's answer, or raise `CallFailed`. Cancelling this cancels the handler there.

        `on_item` runs in the task that reads the socket, so it must not block. What it raises ends the call.
        """
        if self._closed_because:
            raise LinkClosed(self._closed_because)
        ended = trio.Event()
        call = self._outgoing.open(request, on_item, ended.set)
        try:
            self._send(call.frame())
            await ended.wait()
        finally:
            self._outgoing.release(call)
        return call.result()

    def notify(self, request: Request[None, None]) -> None:
        """Make a call whose answer nobody waits for."""
        self._send(call_frame(request))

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

    async def _wait_for_peer(self) -> None:
        while len(self._unsent) > _BACK_PRESSURE_BYTES:
            await self._caught_up.park()

    # Both loops use the socket directly: Trio's stream would add two scheduler rounds to every frame.
    async def _write(self) -> None:
        while True:
            await self._has_unsent.wait()
            while not self._flush():
                await trio.lowlevel.wait_writable(self._socket)
            self._has_unsent.clear()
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
            listener, request = find_handler(frame, self._handlers.listeners)
            listener(request)
        elif isinstance(frame, Call):
            if len(nursery.child_tasks) > MAX_OPEN_CALLS:
                raise ProtocolError(f"more than {MAX_OPEN_CALLS} calls at once")
            scope = trio.CancelScope()
            if frame.call_id != NO_ANSWER_WANTED:
                self._serving[frame.call_id] = scope
            nursery.start_soon(self._answer, frame, scope)
        elif isinstance(frame, Cancel):
            if serving := self._serving.get(frame.call_id):
                serving.cancel()
        else:
            self._outgoing.receive(frame)

    async def _answer(self, call: Call, scope: trio.CancelScope) -> None:
        try:
            with scope:
                handler, request = find_handler(call, self._handlers.by_name)
                result = await handler(request, Items(self, call.call_id))
                if call.call_id != NO_ANSWER_WANTED:
                    self._send(done_frame(call, result))
        except ProtocolError as error:
            self.close(str(error))
        except Exception as error:
            self._send(failed_frame(call, error))
        finally:
            self._serving.pop(call.call_id, None)
