"""The browser's only way out: an HTTP proxy that judges the address of each connection that a page asks for."""

import base64
import contextlib
import hmac
import secrets
from collections import deque
from urllib.parse import urlsplit

import h11
import trio

from agentproc.protocol.frames import CallFailed
from supervisor.base.http_peer import HttpPeer
from supervisor.config.network.attempts import Attempt, NetworkRules
from supervisor.features.webtools.addresses import CONNECT_SECONDS, checked_addresses
from supervisor.features.webtools.requests import AddressRules

USER = "clawherd"
_HEAD_SECONDS = 60
_REMEMBERED_FAILURES = 100
_REMEMBERED_ATTEMPTS = 1000
_HOP_HEADERS = (b"connection", b"keep-alive", b"proxy-connection", b"proxy-authorization", b"proxy-authenticate")
_CHALLENGE = (
    b'HTTP/1.1 407 Proxy Authentication Required\r\nProxy-Authenticate: Basic realm="browser"\r\n'
    b"Content-Length: 0\r\nConnection: close\r\n\r\n"
)

_Head = h11.Request | h11.Response


class Proxy:
    """Others on this host can reach its port, so it wants `password`."""

    def __init__(self, rules: AddressRules, network: NetworkRules) -> None:
        self.password = secrets.token_hex(24)
        self._credentials = b"Basic " + base64.b64encode(f"{USER}:{self.password}".encode())
        self._rules = rules
        self.network = network
        self.attempts: deque[Attempt] = deque(maxlen=_REMEMBERED_ATTEMPTS)  # those not yet reported
        self.failures: dict[str, str] = {}  # by host, why the last connection to it was not made

    async def serve(self, stream: trio.SocketStream) -> None:
        """One tunnel, or one request: the next on the same connection might be meant for another host."""
        try:
            async with stream:
                await self._serve(HttpPeer(stream, h11.SERVER))
        except* (h11.ProtocolError, trio.BrokenResourceError, trio.TooSlowError, OSError, ValueError):
            pass  # The browser sees the connection close, and shows that.

    async def _serve(self, browser: HttpPeer) -> None:
        with trio.fail_after(_HEAD_SECONDS):
            request = await browser.receive()
        if not isinstance(request, h11.Request):
            return
        if not hmac.compare_digest(dict(request.headers).get(b"proxy-authorization", b""), self._credentials):
            await browser.stream.send_all(_CHALLENGE)
            return
        is_tunnel = request.method == b"CONNECT"
        url = urlsplit(("//" if is_tunnel else "") + request.target.decode())
        host = url.hostname or ""
        try:
            site = await self._connect(host, url.port or 80)
        except CallFailed as failure:
            self.failures[host] = str(failure)
            if len(self.failures) > _REMEMBERED_FAILURES:
                del self.failures[next(iter(self.failures))]
            return
        self.failures.pop(host, None)
        async with site:
            await (
                _tunnel(browser.stream, site) if is_tunnel else _forward(request, browser, HttpPeer(site, h11.CLIENT))
            )

    async def _connect(self, host: str, port: int) -> trio.SocketStream:
        for address in await checked_addresses(host, port, self._rules, self.network, self.attempts.append):
            with contextlib.suppress(OSError), trio.move_on_after(CONNECT_SECONDS):
                return await trio.open_tcp_stream(address, port)
        raise CallFailed(f"{host} takes no connection on port {port}")


async def _tunnel(browser: trio.abc.Stream, site: trio.abc.Stream) -> None:
    async def pump(source: trio.abc.ReceiveStream, sink: trio.abc.SendStream) -> None:
        async for data in source:
            await sink.send_all(data)
        both.cancel_scope.cancel()

    await browser.send_all(b"HTTP/1.1 200 Connected\r\n\r\n")
    async with trio.open_nursery() as both:
        both.start_soon(pump, browser, site)
        both.start_soon(pump, site, browser)


async def _forward(request: h11.Request, browser: HttpPeer, site: HttpPeer) -> None:
    async def send_request() -> None:
        path = b"/" + b"".join(request.target.split(b"/", 3)[3:])
        await site.send(h11.Request(method=request.method, target=path, headers=_last_headers(request)))
        await browser.copy_body(site)
        await browser.stream.receive_some()  # returns when the browser gives up
        both.cancel_scope.cancel()

    async with trio.open_nursery() as both:
        both.start_soon(send_request)
        while isinstance(head := await site.receive(), h11.InformationalResponse):
            pass
        if isinstance(head, h11.Response):
            await browser.send(h11.Response(status_code=head.status_code, headers=_last_headers(head)))
            await site.copy_body(browser)
        both.cancel_scope.cancel()


def _last_headers(head: _Head) -> list[tuple[bytes, bytes]]:
    kept = [(name, value) for name, value in head.headers.raw_items() if name.lower() not in _HOP_HEADERS]
    return [*kept, (b"Connection", b"close")]
