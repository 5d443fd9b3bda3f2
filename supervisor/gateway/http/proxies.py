"""Who is calling, when a reverse proxy may stand in between."""

from collections.abc import Iterable
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import NamedTuple

from supervisor.config.schema.gateway import GatewayConfig
from supervisor.gateway.http.exchange import Exchange

_FORWARDING_HEADERS = frozenset(("x-forwarded-for", "x-real-ip", "forwarded"))

Address = IPv4Address | IPv6Address


class Caller(NamedTuple):
    address: str
    is_local: bool  # on this machine, with no proxy in between


def caller_of(exchange: Exchange, gateway: GatewayConfig) -> Caller:
    """Only a trusted proxy is believed, and only about the hop before it."""
    address = ip_address(exchange.peer)
    hops = exchange.headers.get("x-forwarded-for", "")
    if not hops and gateway.allow_real_ip_fallback:
        hops = exchange.headers.get("x-real-ip", "")
    for hop in reversed(hops.split(",")):
        if not (_is_among(address, gateway.trusted_proxies) and (earlier := parse_address(hop))):
            break
        address = earlier
    relayed = not _FORWARDING_HEADERS.isdisjoint(exchange.headers) or _is_among(address, gateway.trusted_proxies)
    return Caller(str(address), address.is_loopback and not relayed)


def parse_address(text: str) -> Address | None:
    try:
        return ip_address(text.strip())
    except ValueError:
        return None


def _is_among(address: Address, networks: Iterable[str]) -> bool:
    return any(address in ip_network(network.strip(), strict=False) for network in networks)
