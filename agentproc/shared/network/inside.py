"""Sockets in an isolated network, held from outside it."""

import contextlib
import ctypes
import errno
import os
import socket
import struct
from collections import defaultdict
from collections.abc import AsyncIterator
from ipaddress import IPv4Address, IPv6Address

import trio

Address = IPv4Address | IPv6Address
LOOPBACKS = (IPv4Address("127.0.0.1"), IPv6Address("::1"))

_BATCH = 12  # sockets are fetched so many at a time, since each request wakes another process
_IP_FREEBIND, _SO_ATTACH_FILTER, _SO_DETACH_FILTER = 15, 26, 27
_DROP_EVERYTHING = ctypes.create_string_buffer(struct.pack("HBBI", 0x06, 0, 0, 0))


class Entrance:
    """A listener at an address that programs are connecting to. It stays silent, as a slow host is, until `accept`."""

    def __init__(self, listener: socket.socket) -> None:
        program = struct.pack("HP", 1, ctypes.addressof(_DROP_EVERYTHING))
        listener.setsockopt(socket.SOL_SOCKET, _SO_ATTACH_FILTER, program)
        listener.listen(socket.SOMAXCONN)
        self.listener = trio.socket.from_stdlib_socket(listener)
        self.users = 0
        self._accepting = trio.Lock()

    def open(self) -> None:
        with contextlib.suppress(FileNotFoundError):  # It is open already.
            self.listener.setsockopt(socket.SOL_SOCKET, _SO_DETACH_FILTER, 0)

    async def accept(self) -> trio.SocketStream:
        async with self._accepting:
            return trio.SocketStream((await self.listener.accept())[0])


class IsolatedNetwork:
    """`supplier` leads to a process in the network that calls `supply_socket`. Every method may raise `OSError`."""

    def __init__(self, supplier: socket.socket) -> None:
        self._supplier = supplier
        self._entrances: dict[tuple[Address, int], Entrance] = {}
        self._spares: defaultdict[tuple[int, int], list[socket.socket]] = defaultdict(list)  # by family and type
        self._asking = trio.Lock()
        self._entering = trio.Lock()

    async def new_socket(self, family: int, kind: int = socket.SOCK_STREAM) -> socket.socket:
        while not (spares := self._spares[family, kind]):
            async with self._asking:
                if not spares:
                    await self._restock(family, kind)
        made = spares.pop()
        made.setsockopt(socket.SOL_IP, _IP_FREEBIND, 1)
        if family == socket.AF_INET6:
            made.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, 1)
        return made

    async def own_server(self, port: int, addresses: tuple[Address, ...] = LOOPBACKS) -> Address | None:
        """The first of these addresses at which a program inside has taken the port."""
        async with self._entering:
            for address in addresses:
                if (address, port) in self._entrances:
                    return None
                try:
                    (await self._bind(address, port)).close()
                except OSError as error:
                    if error.errno == errno.EADDRINUSE:
                        return address
        return None

    async def connect(self, address: Address, port: int) -> trio.SocketStream:
        with contextlib.ExitStack() as unless_connected:
            client = trio.socket.from_stdlib_socket(await self.new_socket(family_of(address)))
            unless_connected.enter_context(client)
            await client.connect((str(address), port))
            unless_connected.pop_all()
        return trio.SocketStream(client)

    @contextlib.asynccontextmanager
    async def entrance(self, address: Address, port: int) -> AsyncIterator[Entrance]:
        """It is shared by all who want it at once. Closing it refuses whoever is still connecting."""
        async with self._entering:
            if not (entrance := self._entrances.get((address, port))):
                self._entrances[address, port] = entrance = Entrance(await self._bind(address, port))
            entrance.users += 1
        try:
            yield entrance
        finally:
            entrance.users -= 1
            if not entrance.users:
                self._entrances.pop((address, port)).listener.close()

    def close(self) -> None:
        self._supplier.close()
        for spares in self._spares.values():
            while spares:
                spares.pop().close()

    async def _restock(self, family: int, kind: int) -> None:
        self._supplier.send(bytes([family, kind, _BATCH if kind == socket.SOCK_STREAM else 1]))
        answer, descriptors = await receive_descriptors(self._supplier)
        if not descriptors:
            number = answer[0] if answer else errno.ENETDOWN
            raise OSError(number, os.strerror(number))
        for descriptor in descriptors:
            made = socket.socket(fileno=descriptor)
            self._spares[made.family, made.type].append(made)

    async def _bind(self, address: Address, port: int) -> socket.socket:
        made = await self.new_socket(family_of(address))
        try:
            made.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            made.bind((str(address), port))
        except OSError:
            made.close()
            raise
        return made


def family_of(address: Address) -> socket.AddressFamily:
    return socket.AF_INET if address.version == 4 else socket.AF_INET6


async def receive_descriptors(source: socket.socket) -> tuple[bytes, list[int]]:
    """One packet. It is empty once the other end has closed."""
    await trio.lowlevel.wait_readable(source)
    try:
        data, descriptors, _, _ = socket.recv_fds(source, 1024, _BATCH)
    except ConnectionError:
        return b"", []
    for descriptor in descriptors:
        os.set_inheritable(descriptor, False)
    return data, descriptors
