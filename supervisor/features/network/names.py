"""The names that one client has looked up, so that a connection to an address can be judged by its name."""

import socket
from collections.abc import Iterable
from contextlib import suppress
from ipaddress import IPv4Address, IPv4Network
from typing import TypeVar

import trio

from agentproc.protocol.frames import CallFailed
from agentproc.shared.threads import run_in_thread
from supervisor.config.network.addresses import Address, parse_address

KeyT = TypeVar("KeyT")
ValueT = TypeVar("ValueT")

_MAX_NAMES = 4096
_FRESH_SECONDS = 30
_KNOWN_SECONDS = 3600  # for as long as a program may go on using an address that it was given
_SEARCH_SECONDS = 2
_LOOKUPS_AT_ONCE = 8
# Reserved, so no host has one.
_PLACEHOLDERS = IPv4Network("240.0.0.0/8")


class Names:
    def __init__(self) -> None:
        self._answers: dict[str, tuple[float, list[Address]]] = {}
        self._names_at: dict[Address, dict[str, float]] = {}
        self._placeholders: dict[str, IPv4Address] = {}
        self._placeholders_made = 0
        self._limiter = trio.CapacityLimiter(_LOOKUPS_AT_ONCE)

    async def look_up(self, name: str) -> list[Address]:
        """Empty if there is no such name. Raises `CallFailed` if that cannot be told."""
        if (answer := self._answers.get(name)) and trio.current_time() - answer[0] < _FRESH_SECONDS:
            return answer[1]
        addresses = await run_in_thread(_resolve, name, limiter=self._limiter, abandon_on_cancel=True)
        self._answers[name] = (now := trio.current_time()), addresses
        _trim(self._answers)
        for address in addresses:
            self._names_at[address] = names = self._names_at.pop(address, {})
            names.pop(name, None)
            names[name] = now
            _trim(names)
        _trim(self._names_at)
        return addresses

    async def search(self, names: Iterable[str]) -> None:
        """Look these up, briefly. A program that found an address in `/etc/hosts`, or was told it, asked nothing."""

        async def attempt(name: str) -> None:
            with suppress(CallFailed):
                await self.look_up(name)

        with trio.move_on_after(_SEARCH_SECONDS):
            async with trio.open_nursery() as nursery:
                for name in set(names):
                    nursery.start_soon(attempt, name)

    def names_at(self, address: Address) -> list[str]:
        """The latest first."""
        since = trio.current_time() - _KNOWN_SECONDS
        return [name for name, at in reversed(self._names_at.get(address, {}).items()) if at > since]

    def placeholder(self, name: str) -> IPv4Address:
        """An address for a name that may not be looked up. A connection to it then tells the name and the port."""
        if name not in self._placeholders:
            self._placeholders_made += 1
            self._placeholders[name] = _PLACEHOLDERS[self._placeholders_made % _PLACEHOLDERS.num_addresses]
            _trim(self._placeholders)
        return self._placeholders[name]

    def behind_placeholder(self, address: Address) -> str | None:
        if address not in _PLACEHOLDERS:
            return None
        return next((name for name, each in self._placeholders.items() if each == address), None)


def _resolve(name: str) -> list[Address]:
    try:
        found = socket.getaddrinfo(name.encode(), None, type=socket.SOCK_STREAM)
    except socket.gaierror as error:
        if error.errno in (socket.EAI_NONAME, socket.EAI_NODATA):
            return []
        raise CallFailed(f"{name} cannot be looked up: {error.strerror}") from None
    return list(dict.fromkeys(parse_address(str(entry[4][0])) for entry in found))


def _trim(entries: dict[KeyT, ValueT]) -> None:
    while len(entries) > _MAX_NAMES:
        del entries[next(iter(entries))]
