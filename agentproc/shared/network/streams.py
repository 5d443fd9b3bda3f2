"""Opening TCP connections, and joining two of them."""

import contextlib
import errno
import os
import socket
import struct
from collections.abc import Iterable

import trio

_CONNECT_SECONDS = 30  # to each address
_CHUNK_BYTES = 256 * 1024
_RESET_ON_CLOSE = struct.pack("ii", 1, 0)


async def connect_any(addresses: Iterable[str], port: int) -> trio.SocketStream:
    """A connection to the first address that takes one. Raises the last one's own `OSError`, with its number."""
    number = errno.ECONNREFUSED
    for address in addresses:
        with contextlib.ExitStack() as unless_connected, trio.move_on_after(_CONNECT_SECONDS):
            number = errno.ETIMEDOUT
            try:
                family = socket.AF_INET6 if ":" in address else socket.AF_INET
                client = unless_connected.enter_context(trio.socket.socket(family))
                await client.connect((address, port))
            except OSError as error:
                number = error.errno or errno.EIO
            else:
                unless_connected.pop_all()
                return trio.SocketStream(client)
    raise OSError(number, os.strerror(number))


async def join(one: trio.SocketStream, other: trio.SocketStream) -> None:
    """Copy both ways until both have ended. A break is passed on as a reset, so that it does not look like the end."""

    async def copy(source: trio.SocketStream, sink: trio.SocketStream) -> None:
        try:
            while data := await source.receive_some(_CHUNK_BYTES):
                try:
                    await sink.send_all(data)
                except trio.BrokenResourceError:
                    return  # What the sink said before it broke is still to be copied.
        except trio.BrokenResourceError:
            sink.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, _RESET_ON_CLOSE)
            both.cancel_scope.cancel()
        else:
            with contextlib.suppress(trio.BrokenResourceError):
                await sink.send_eof()

    async with trio.open_nursery() as both:
        both.start_soon(copy, one, other)
        both.start_soon(copy, other, one)
