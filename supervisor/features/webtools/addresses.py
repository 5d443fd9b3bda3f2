"""Which hosts a tool may reach on a model's word."""

import socket
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network

import psutil
import trio

from agentproc.protocol.frames import CallFailed, FailureKind
from supervisor.features.webtools.requests import AddressRules

Address = IPv4Address | IPv6Address
Network = IPv4Network | IPv6Network

REFUSED_ADDRESS: FailureKind = "denied"
CONNECT_SECONDS = 10  # to each address of a host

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


def is_named(host: str, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(_bare(host), _bare(pattern)) for pattern in patterns)


async def checked_addresses(host: str, rules: AddressRules) -> list[str]:
    """The host's addresses, if all may be reached. Connect to these: a second look-up could give others."""
    if rules.only_hosts and not is_named(host, rules.only_hosts):
        raise CallFailed(f"{host} is refused: it is not in browser.ssrfPolicy.hostnameAllowlist", REFUSED_ADDRESS)
    try:
        found = await trio.socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        raise CallFailed(f"the host {host} was not found") from None
    addresses = list(dict.fromkeys(str(entry[4][0]) for entry in found))
    if not is_named(host, rules.trusted_hosts):
        nearby, opened = list(_own_networks()), list(map(ip_network, rules.open_networks))
        for address in map(ip_address, addresses):
            if not (is_public(address, nearby) or any(address in network for network in opened)):
                remedy = "the owner can add the host to clawherd.web.allowedHostnames"
                if not rules.is_owners:
                    remedy += ", and name this tool in this person's or group's tools.alsoAllow"
                refusal = f"{host} is refused: {address} is a private or local address; {remedy}"
                raise CallFailed(refusal, REFUSED_ADDRESS)
    return addresses


def _own_networks() -> Iterator[Network]:
    """This machine's addresses. With IPv6 the whole home network has global ones, under one 64-bit prefix."""
    for entries in psutil.net_if_addrs().values():
        for entry in entries:
            if entry.family == socket.AF_INET:
                yield ip_network(entry.address)
            elif entry.family == socket.AF_INET6:
                yield ip_network((entry.address.partition("%")[0], 64), strict=False)


def _bare(host: str) -> str:
    return host.strip().strip("[]").lower().removesuffix(".")
