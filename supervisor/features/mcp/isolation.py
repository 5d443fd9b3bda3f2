"""Starting a server's program in an isolated network, for which its helper is the relay."""

import os
import socket
import sys
import tempfile

import trio

from agentproc.protocol.network import CommandNetwork
from agentproc.shared.network.relay import Relays

_LAUNCHER = (sys.executable, "-I", "-m", "agentproc.shared.network.isolated")


def open_isolation(network: CommandNetwork | None, relays: Relays, nursery: trio.Nursery) -> tuple[str, ...]:
    """What to put before the program's command."""
    if not network:
        return ()
    if os.getpid() != 1:  # This helper is not the first of its namespaces, so Landlock confines it.
        return (*_LAUNCHER, "") if network.is_strict else ()
    listener = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    listener.bind(path := os.path.join(tempfile.mkdtemp(prefix=".relay-"), "socket"))
    listener.listen()

    async def accept() -> None:
        with listener:
            while True:
                await trio.lowlevel.wait_readable(listener)
                relays.start("", network, listener.accept()[0])

    nursery.start_soon(accept)
    return (*_LAUNCHER, path)
