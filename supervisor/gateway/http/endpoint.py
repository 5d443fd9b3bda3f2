"""The gateway's HTTP port."""

import os
import socket
from collections.abc import Callable
from contextlib import suppress

import trio

from supervisor.base.errors import UserError
from supervisor.config.settings import HttpSettings
from supervisor.gateway.http.auth import Authenticator
from supervisor.gateway.http.exchange import Exchange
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
        self._server: HttpServer | None = None
        self._stop_accepting = trio.Event()
        self._listener_closed = trio.Event()

    @property
    def url(self) -> str:
        return f"{'https' if self.tls else 'http'}://{self._address}"

    def listen(self, http: HttpSettings) -> socket.socket:
        """The step that can fail, apart from `serve`, so that a reload can back out."""
        family = socket.AF_INET6 if ":" in http.host else socket.AF_INET
        try:
            return socket.create_server((http.host, http.port), family=family, backlog=socket.SOMAXCONN)
        except OSError as error:
            cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error
            raise UserError(f"cannot listen on {http.host}:{http.port}: {cause} (see gateway.port)") from None

    async def listen_instead(self, old: HttpSettings, new: HttpSettings) -> socket.socket:
        """As `listen`. Our own listener would stand in the way on the same port, so it goes first, and may return."""
        if old.port != new.port or not new.port:
            return self.listen(new)
        self._stop_accepting.set()
        with trio.CancelScope(shield=True):
            await self._listener_closed.wait()
        try:
            return self.listen(new)
        except UserError:
            self.serve(self.listen(old))
            raise

    def serve(self, listener: socket.socket) -> None:
        """Accept on `listener` in place of any earlier one. Open connections are kept."""
        self._server = self._server or HttpServer(self._routes())
        host, port = listener.getsockname()[:2]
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
        """Until `stop` is set. An error, such as having no descriptor left, leaves the socket open for another try."""

        async def accept_forever() -> None:
            while True:
                self._gateway.tasks.start_soon(self._attend, await listener.accept())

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
            add_routes(routes)
        return routes

    async def _healthz(self, exchange: Exchange) -> None:
        await exchange.respond_json({"ok": True, "status": "live"})

    async def _readyz(self, exchange: Exchange) -> None:
        ready = self._gateway.phase in ("ready", "reloading")
        await exchange.respond_json({"ready": ready}, 200 if ready else 503)
