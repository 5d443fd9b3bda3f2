"""One side of a proxy's HTTP/1.1 connection."""

import h11
import trio

_MAX_HEAD_BYTES = 256 * 1024


class HttpPeer:
    """`role` is ours towards it."""

    def __init__(self, stream: trio.abc.Stream, role: type[h11.CLIENT] | type[h11.SERVER]) -> None:
        self.stream = stream
        self.http = h11.Connection(role, _MAX_HEAD_BYTES)

    async def receive(self) -> h11.Event:
        while not isinstance(event := self.http.next_event(), h11.Event):
            self.http.receive_data(bytes(await self.stream.receive_some()))
        return event

    async def send(self, event: h11.Event) -> None:
        await self.stream.send_all(self.http.send(event) or b"")

    async def copy_body(self, sink: "HttpPeer") -> None:
        while isinstance(event := await self.receive(), h11.Data):
            await sink.send(event)
        await sink.send(h11.EndOfMessage())
