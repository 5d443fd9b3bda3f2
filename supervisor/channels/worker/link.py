"""A worker's end of its link, on asyncio, which the networks' libraries need. Trio beside it would cost 4 MiB."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, cast

from agentproc.protocol.calls import OutgoingCalls, by_request_name, call_frame, done_frame, failed_frame, find_handler
from agentproc.protocol.frames import (
    Call,
    Cancel,
    Frame,
    FrameReader,
    LinkClosed,
    Request,
    encode_frame,
)

Handler = Callable[[Any], Awaitable[object]]


class WorkerLink(asyncio.Protocol):
    """What `Link` is on Trio. A handler raises `CallFailed` to refuse, and is cancelled with its caller."""

    _transport: asyncio.Transport

    def __init__(self, handlers: Mapping[type, Handler]) -> None:
        self.closed = asyncio.Event()
        self._handlers = by_request_name(handlers)
        self._reader = FrameReader()
        # The supervisor must finish storing a message even if we no longer wait, so it is sent no `Cancel`.
        self._outgoing = OutgoingCalls(send_cancel=lambda _: None)
        self._serving: dict[int, asyncio.Task[None]] = {}

    async def call(self, request: Request[None, None]) -> None:
        """Raises `CallFailed`. The supervisor carries it out even if the wait is cancelled."""
        if self.closed.is_set():
            raise LinkClosed
        ended = asyncio.Event()
        call = self._outgoing.open(request, None, ended.set)
        try:
            self._post(call.frame())
            await ended.wait()
        finally:
            self._outgoing.release(call)
        call.result()

    def notify(self, request: Request[None, None]) -> None:
        """Make a call whose answer nobody waits for."""
        self._post(call_frame(request))

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)

    def connection_lost(self, _: Exception | None) -> None:
        self.closed.set()
        self._outgoing.fail_all(str(LinkClosed()))
        for task in self._serving.values():
            task.cancel()

    def data_received(self, data: bytes) -> None:
        for frame in self._reader.feed(data):
            if isinstance(frame, Call):
                self._serve(frame)
            elif isinstance(frame, Cancel):
                if task := self._serving.get(frame.call_id):
                    task.cancel()
            else:
                self._outgoing.receive(frame)

    def _serve(self, call: Call) -> None:
        self._serving[call.call_id] = task = asyncio.create_task(self._answer(call))
        task.add_done_callback(lambda _: self._serving.pop(call.call_id, None))

    async def _answer(self, call: Call) -> None:
        try:
            handler, request = find_handler(call, self._handlers)
            self._post(done_frame(call, await handler(request)))
        except Exception as error:
            self._post(failed_frame(call, error))

    def _post(self, frame: Frame) -> None:
        if not self._transport.is_closing():
            self._transport.write(encode_frame(frame))
