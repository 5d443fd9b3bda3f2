"""How a URL is reached: directly, or through the proxy that the environment names."""

import base64
import os
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import SplitResult, quote, unquote, urlsplit

_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_LEFT_AS_WRITTEN = "/?:@!$&'()*+,;=%~"


class UrlOrigin(NamedTuple):
    tls: bool
    host: str
    port: int


class ProxyRoute(NamedTuple):
    origin: UrlOrigin
    target: str
    headers: dict[str, str]
    proxy: UrlOrigin | None = None
    tunnel: dict[str, str] | None = None  # the headers of the CONNECT request


@lru_cache(maxsize=256)
def route_to(url: str) -> ProxyRoute:
    """Raises `OSError` for a URL, or a proxy, that is not http or https."""
    address, origin = _parse(url)
    host = f"[{origin.host}]" if ":" in origin.host else origin.host
    authority = f"{host}:{address.port}" if address.port else host
    target = quote(f"{address.path or '/'}?{address.query}".removesuffix("?"), _LEFT_AS_WRITTEN)
    headers = {"host": authority, **_credentials(address, "authorization")}
    if not (proxy_url := _proxy_for(address)):
        return ProxyRoute(origin, target, headers)
    proxy_address, proxy = _parse(proxy_url if "://" in proxy_url else f"http://{proxy_url}")
    for_proxy = _credentials(proxy_address, "proxy-authorization")
    if origin.tls:
        return ProxyRoute(origin, target, headers, proxy, {"host": f"{host}:{origin.port}", **for_proxy})
    return ProxyRoute(origin, f"http://{authority}{target}", headers | for_proxy, proxy)


def _parse(url: str) -> tuple[SplitResult, UrlOrigin]:
    try:
        address = urlsplit(url)
        if address.scheme in ("http", "https") and (host := address.hostname):
            tls = address.scheme == "https"
            host = host if host.isascii() else host.encode("idna").decode()
            return address, UrlOrigin(tls, host, address.port or (443 if tls else 80))
    except ValueError:
        pass
    raise OSError("its address, or the proxy's, is not an http or https URL")


def _proxy_for(address: SplitResult) -> str | None:
    if address.hostname in _LOOPBACK or not any(name.lower().endswith("_proxy") for name in os.environ):
        return None
    from urllib.request import getproxies, proxy_bypass

    proxies = getproxies()
    return None if proxy_bypass(address.netloc.rpartition("@")[2]) else proxies.get(address.scheme, proxies.get("all"))


def _credentials(address: SplitResult, header: str) -> dict[str, str]:
    if address.username is None:
        return {}
    pair = f"{unquote(address.username)}:{unquote(address.password or '')}"
    return {header: f"Basic {base64.b64encode(pair.encode()).decode()}"}
