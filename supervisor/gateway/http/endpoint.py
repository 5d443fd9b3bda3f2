"""The gateway's HTTP port."""

import socket
from collections.abc import Callable
from contextlib import suppress

import trio

from agentproc.shared.threads import run_in_thread
from supervisor.base.errors import UserError
from supervisor.config.problems import Problem
from supervisor.config.settings import HttpSettings
from supervisor.gateway.accepting import accept
from supervisor.gateway.http.auth import Authenticator
from supervisor.gateway.http.exchange import Exchange
from supervisor.gateway.http.listening import address_problem, listen
from supervisor.gateway.http.server import HttpServer, Routes
from supervisor.gateway.http.tls import tls_context
from supervisor.gateway.state import GatewayState


class Endpoint:
    """Owns the listening socket, which a reload can move while open connections go on."""

    def __init__(self, gateway: GatewayState) -> None:
        self.tls = tls_context(gateway.settings)  # for new connections
        self.authenticator = Authenticator()
        self.route_sources: list[Callable[[Routes], None]] = []  # each adds its routes when serving begins
        self._gateway = gateway
        self._address = ""
        self._port: int | None = None
        self._server: HttpServer | None = None
        self._stop_accepting = trio.Event()
        self._listener_closed = trio.Event()

    @property
    def url(self) -> str:
        return f"{'https' if self.tls else 'http'}://{self._address}"

    async def address_problem(self, host: str, port: int) -> Problem | None:
        """Why a reload could not listen there. Our own port would be given up, so of that only the host is tried."""
        return await run_in_thread(address_problem, host, 0 if port == self._port else port)

    async def listen_instead(self, old: HttpSettings, new: HttpSettings) -> socket.socket:
        """A socket for `serve`, or `UserError`. On the same port our own listener goes first, and may return."""
        if old.port != new.port or not new.port:
            return listen(new.host, new.port)
        self._stop_accepting.set()
        with trio.CancelScope(shield=True):
            await self._listener_closed.wait()
        try:
            return listen(new.host, new.port)
        except UserError:
            self.serve(listen(old.host, old.port))
            raise

    def serve(self, listener: socket.socket) -> None:
        """Accept on `listener` in place of any earlier one. Open connections are kept."""
        self._server = self._server or HttpServer(self._routes())
        host, port = listener.getsockname()[:2]
        self._port = port
        self._address = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
        self._stop_accepting.set()
        self._stop_accepting, self._listener_closed = trio.Event(), trio.Event()
        ours = trio.SocketListener(trio.socket.from_stdlib_socket(listener))
        self._gateway.tasks.keep_running(self._accept, ours, self._stop_accepting, self._listener_closed)

    async def drain(self) -> None:
        self._stop_accepting.set()
        while self._server and self._server.open_requests:
            await trio.sleep(0.01)

    async def _accept(self, listener: trio.SocketListener, stop: trio.Event, closed: trio.Event) -> None:
        """Until `stop` is set. An error leaves the socket open for another try."""
        assert self._server
        make_room = self._server.make_room

        async def accept_forever() -> None:
            while True:
                self._gateway.tasks.start_soon(self._attend, await accept(listener, make_room))

        async with trio.open_nursery() as nursery:
            nursery.start_soon(accept_forever)
            await stop.wait()
            nursery.cancel_scope.cancel()
        listener.socket.close()
        closed.set()

    async def _attend(self, stream: trio.SocketStream) -> None:
        assert self._server
        with stream.socket, suppress(OSError):  # It has already hung up.
            secured = self.tls and trio.SSLStream(stream, self.tls, server_side=True, https_compatible=True)
            await self._server.attend(secured or stream, stream.socket.getpeername()[0])

    def _routes(self) -> Routes:
        routes = Routes()
        for path in ("/healthz", "/health"):
            routes.add("GET", path, self._healthz)
        for path in ("/readyz", "/ready"):
            routes.add("GET", path, self._readyz)
        for add_routes in self.route_sources:
            with self._gateway.tasks.guard_hook(add_routes):
                add_routes(routes)
        return routes

    async def _healthz(self, exchange: Exchange) -> None:
        await exchange.respond_json({"ok": True, "status": "live"})

    async def _readyz(self, exchange: Exchange) -> None:
        ready = self._gateway.phase in ("ready", "reloading")
        await exchange.respond_json({"ready": ready}, 200 if ready else 503)
