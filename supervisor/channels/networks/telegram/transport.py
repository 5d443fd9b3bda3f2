"""python-telegram-bot on aiohttp, which takes a third of the CPU that its own httpx needs for a request."""

from typing import Any
from urllib.request import getproxies, proxy_bypass

import aiohttp
from aiohttp_socks import ProxyConnectionError, ProxyConnector, ProxyError, ProxyTimeoutError
from telegram.request import BaseRequest, RequestData
from yarl import URL

from supervisor.channels.errors import AccountFailed, TryLater
from supervisor.channels.networks._web import classify_transport

_CONNECT_SECONDS = 10


class Transport(BaseRequest):
    """The library raises each `NetworkError` from here as the cause of an error of its own."""

    def __init__(self, root: str, seconds: float, proxy: str | None) -> None:
        self._seconds = seconds
        try:
            self._session = _session(proxy or _proxy_of_environment(URL(root)))
        except ValueError as problem:
            raise AccountFailed(f"its apiRoot or its proxy cannot be used: {problem}") from None

    @property
    def read_timeout(self) -> float:
        return self._seconds

    async def initialize(self) -> None:
        pass

    async def shutdown(self) -> None:
        await self._session.close()

    async def do_request(  # type: ignore[override]
        self, url: str, method: str, request_data: RequestData | None = None, read_timeout: Any = None, **_: Any
    ) -> tuple[int, bytes]:
        seconds = read_timeout if isinstance(read_timeout, int | float) else self._seconds
        patience = aiohttp.ClientTimeout(total=_CONNECT_SECONDS + seconds, connect=_CONNECT_SECONDS)
        body = _form(request_data) if request_data else None
        try:
            async with self._session.request(
                method, url, data=body, timeout=patience, allow_redirects=False
            ) as response:
                return response.status, await response.read()
        except (ProxyError, ProxyConnectionError, ProxyTimeoutError) as error:
            raise TryLater(f"its proxy is out of reach: {error}") from None
        except Exception as error:
            raise classify_transport(error, "Telegram") or error from None


def _form(request: RequestData) -> aiohttp.FormData:
    form = aiohttp.FormData(request.json_parameters, quote_fields=False)
    for field, (name, content, mime_type) in request.multipart_data.items():
        form.add_field(field, content, filename=" ".join(name.split()), content_type=mime_type)
    return form


def _proxy_of_environment(root: URL) -> str | None:
    """aiohttp's `trust_env` would look it up in a thread for each request."""
    proxy = getproxies().get(root.scheme, getproxies().get("all"))
    if not proxy or proxy_bypass(f"{root.host}:{root.port}"):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def _session(proxy: str | None) -> aiohttp.ClientSession:
    if proxy and not proxy.startswith(("http://", "https://")):
        return aiohttp.ClientSession(connector=ProxyConnector.from_url(proxy.replace("socks5h:", "socks5:")))
    return aiohttp.ClientSession(proxy=URL(proxy) if proxy else None)
