"""Which addresses are on the public internet."""

import socket
import time
from collections.abc import Iterable
from functools import lru_cache
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network

Address = IPv4Address | IPv6Address
Network = IPv4Network | IPv6Network

_NAT64 = IPv6Network("64:ff9b::/96")
_ASSIGNED_IPV6 = IPv6Network("2000::/3")
# Python calls these global, in some of its versions. The last is Azure's host agent.
_ALSO_PRIVATE = tuple(map(ip_network, ("192.0.0.0/24", "192.88.99.0/24", "3fff::/20", "168.63.129.16/32")))


def is_public(address: Address, nearby: Iterable[Network] = ()) -> bool:
    """An IPv6 address that stands for an IPv4 one is judged as that."""
    if isinstance(address, IPv6Address):
        translated = IPv4Address(address.packed[-4:]) if address in _NAT64 else None
        if inner := address.ipv4_mapped or address.sixtofour or translated:
            return is_public(inner, nearby)
        if address not in _ASSIGNED_IPV6:
            return False
    reserved = any(address in network for network in (*_ALSO_PRIVATE, *nearby))
    return address.is_global and not address.is_multicast and not reserved


def own_networks() -> tuple[Network, ...]:
    """This machine's addresses. With IPv6 the whole home network has global ones, under one 64-bit prefix."""
    return _own_networks_in(int(time.monotonic()))


@lru_cache(maxsize=1)
def _own_networks_in(_second: int) -> tuple[Network, ...]:
    import psutil

    found = []
    for entries in psutil.net_if_addrs().values():
        for entry in entries:
            if entry.family == socket.AF_INET:
                found.append(ip_network(entry.address))
            elif entry.family == socket.AF_INET6:
                found.append(ip_network((entry.address.partition("%")[0], 64), strict=False))
    return tuple(found)


def parse_address(text: str) -> Address:
    """An IPv4 address that is written as an IPv6 one is given as itself. Raises `ValueError`."""
    address = ip_address(text.partition("%")[0])
    return (address.ipv4_mapped or address) if isinstance(address, IPv6Address) else address
