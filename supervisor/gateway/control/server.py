"""The control socket. Whoever can open it is the owner: its folder is private, and hidden from agents."""

import socket
from collections.abc import Callable
from typing import Self

import trio

from agentproc.protocol.link import Handlers, Link
from supervisor.gateway.accepting import accept
from supervisor.gateway.control.address import socket_address
from supervisor.gateway.state import GatewayState


class ControlServer:
    """Serves the command line's requests. Leaving the `with` block removes the socket's file."""

    def __init__(self, gateway: GatewayState, handlers: Callable[[], Handlers]) -> None:
        self._tasks = gateway.tasks
        self._path = gateway.settings.paths.control_socket
        self._handlers = handlers  # Called for each connection, so features load their requests only when needed.

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._path.unlink(missing_ok=True)

    def listen(self) -> None:
        self._path.unlink(missing_ok=True)  # We hold the lock, so it is a dead gateway's.
        listener = socket.socket(socket.AF_UNIX)  # Trio's `bind` would need a thread.
        with socket_address(self._path) as address:
            listener.bind(address)
        listener.listen()
        self._tasks.keep_running(self._accept, trio.SocketListener(trio.socket.from_stdlib_socket(listener)))

    async def _accept(self, listener: trio.SocketListener) -> None:
        while True:
            self._tasks.start_soon(self._serve, await accept(listener))

    async def _serve(self, stream: trio.SocketStream) -> None:
        with socket.socket(fileno=stream.socket.detach()) as connection:
            await Link(connection, self._handlers()).serve()
