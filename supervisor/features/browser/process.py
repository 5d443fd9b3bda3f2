"""The helper that holds one browser: its proxy on Trio, and Playwright on asyncio."""

import os
import socket
from typing import TYPE_CHECKING

import trio

from agentproc.protocol.link import Items, Link
from agentproc.protocol.tools import ToolResult
from agentproc.shared.worker import exit_with_descendants, worker_handlers
from supervisor.config.network.attempts import Attempt
from supervisor.features.browser.bridge import Bridge, run_both
from supervisor.features.browser.chromium import launch
from supervisor.features.browser.driver import BrowserDriver
from supervisor.features.browser.proxy import USER, Proxy
from supervisor.features.browser.requests import Browse, InContainer, StartBrowser
from supervisor.gateway.processes.child import connect

if TYPE_CHECKING:
    from playwright.async_api import BrowserContext

_CLOSE_SECONDS = 4


class _Service:
    _driver: BrowserDriver
    _proxy: Proxy

    def __init__(self, bridge: Bridge, nursery: trio.Nursery) -> None:
        self._bridge = bridge
        self._nursery = nursery
        self._context: BrowserContext | None = None
        handlers = worker_handlers()
        handlers.add(StartBrowser, self._start)
        handlers.add_streaming(Browse, self._browse)
        self._link = Link(connect("browser"), handlers)

    async def serve(self) -> None:
        await self._link.serve()
        if self._context:  # Chromium writes its cookies as it closes.
            with trio.move_on_after(_CLOSE_SECONDS):
                await self._bridge.on_asyncio(self._context.close())

    async def _start(self, request: StartBrowser) -> None:
        self._proxy = proxy = Proxy(request.rules, request.network)
        if isinstance(request.place, InContainer):
            listening, port = socket.socket(fileno=os.dup(1)), request.place.proxy_port
            os.dup2(2, 1)
        else:
            listening = socket.create_server(("127.0.0.1", 0))
            port = listening.getsockname()[1]
        listener = trio.SocketListener(trio.socket.from_stdlib_socket(listening))
        await self._nursery.start(trio.serve_listeners, proxy.serve, [listener])
        self._context = await self._bridge.on_asyncio(
            launch(request, {"server": f"http://127.0.0.1:{port}", "username": USER, "password": proxy.password})
        )
        self._context.on("close", lambda _: self._link.close())  # The supervisor then starts both again.
        self._driver = BrowserDriver(self._context, request.config, proxy.failures)

    async def _browse(self, request: Browse, attempts: Items[Attempt]) -> ToolResult:
        self._proxy.network = request.network
        try:
            return await self._bridge.on_asyncio(self._driver.browse(request))
        finally:
            while self._proxy.attempts:
                attempts.post(self._proxy.attempts.popleft())


async def _main(bridge: Bridge) -> None:
    async with trio.open_nursery() as nursery:
        await _Service(bridge, nursery).serve()
        nursery.cancel_scope.cancel()


if __name__ == "__main__":
    run_both(_main)
    exit_with_descendants(0)
