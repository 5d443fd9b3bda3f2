"""A worker's end of its link, on asyncio, which the networks' libraries need. Trio beside it would cost 4 MiB."""

import asyncio
import itertools
import logging
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, cast

from agentproc.protocol.frames import (
    Call,
    CallFailed,
    Cancel,
    Done,
    Failed,
    Frame,
    FrameReader,
    LinkClosed,
    Request,
    describe_unexpected,
    encode_frame,
    pack,
    unpack,
)

log = logging.getLogger("channel")

Handler = Callable[[Any], Awaitable[object]]


class WorkerLink(asyncio.Protocol):
    """A handler raises `CallFailed` to refuse, and is cancelled with its caller. No call here streams items."""

    _transport: asyncio.Transport

    def __init__(self, handlers: Mapping[type, Handler]) -> None:
        self.closed = asyncio.Event()
        self._handlers = {kind.__name__: (kind, handler) for kind, handler in handlers.items()}
        self._reader = FrameReader()
        self._ids = itertools.count(1)
        self._made: dict[int, asyncio.Future[None]] = {}
        self._serving: dict[int, asyncio.Task[None]] = {}

    async def call(self, request: Request[None, None]) -> None:
        """Raises `CallFailed`. The supervisor carries it out even if the wait is cancelled."""
        if self.closed.is_set():
            raise LinkClosed
        call_id = self.notify(request)
        self._made[call_id] = answer = asyncio.get_running_loop().create_future()
        try:
            await answer
        finally:
            del self._made[call_id]

    def notify(self, request: Request[None, None]) -> int:
        """Make a call whose answer nobody waits for. Returns its id."""
        self._post(Call(call_id := next(self._ids), type(request).__name__, pack(request)))
        return call_id

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)

    def connection_lost(self, _: Exception | None) -> None:
        self.closed.set()
        for answer in self._made.values():
            if not answer.done():
                answer.set_exception(LinkClosed())
        for task in self._serving.values():
            task.cancel()

    def data_received(self, data: bytes) -> None:
        for frame in self._reader.feed(data):
            if isinstance(frame, Call):
                self._serve(frame)
            elif isinstance(frame, Cancel):
                if task := self._serving.get(frame.call_id):
                    task.cancel()
            elif (answer := self._made.get(frame.call_id)) and not answer.done():
                if isinstance(frame, Failed):
                    answer.set_exception(CallFailed(frame.message, frame.kind))
                else:
                    answer.set_result(None)

    def _serve(self, call: Call) -> None:
        self._serving[call.call_id] = task = asyncio.create_task(self._answer(call))
        task.add_done_callback(lambda _: self._serving.pop(call.call_id, None))

    async def _answer(self, call: Call) -> None:
        try:
            kind, handler = self._handlers[call.name]
            self._post(Done(call.call_id, pack(await handler(unpack(call.body, kind)))))
        except CallFailed as error:
            self._post(Failed(call.call_id, error.kind, str(error)))
        except Exception as error:
            log.exception("%s failed", call.name)
            self._post(Failed(call.call_id, "error", describe_unexpected(error)))

    def _post(self, frame: Frame) -> None:
        if not self._transport.is_closing():
            self._transport.write(encode_frame(frame))
