"""An aiohttp server on loopback, in a thread of its own, for the networks that need HTTP and a WebSocket."""

import asyncio
import threading
import traceback

from aiohttp import web


class WebServer:
    """Subclasses give `routes`. Their state belongs to the server's loop, so tests change it through `do`."""

    def __init__(self):
        self.violations = []
        self.loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self.loop.run_forever, daemon=True)
        self._thread.start()
        self.do(self._start())

    def routes(self):
        raise NotImplementedError

    def do(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self.loop).result(60)

    def expect(self, condition, rule):
        if not condition:
            self.violations.append(rule)

    def stop(self):
        self.do(self._stop())
        self.loop.call_soon_threadsafe(self.loop.stop)
        self._thread.join()
        self.loop.close()
        assert not self.violations

    async def _start(self):
        app = web.Application(middlewares=[self._strictly], client_max_size=64 << 20)
        app.add_routes(self.routes())
        self._runner = web.AppRunner(app, shutdown_timeout=0.1, access_log=None)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"

    async def _stop(self):
        await self._runner.cleanup()
        left = asyncio.all_tasks() - {asyncio.current_task()}
        for task in left:
            task.cancel()
        await asyncio.gather(*left, return_exceptions=True)

    @web.middleware
    async def _strictly(self, request, handler):
        self.expect(not request.match_info.http_exception, f"there is no {request.method} {request.path}")
        try:
            return await handler(request)
        except (web.HTTPException, ConnectionError):
            raise
        except Exception:
            self.violations.append(traceback.format_exc())
            raise


def hang_up(request):
    request.transport.abort()
    return web.Response()
