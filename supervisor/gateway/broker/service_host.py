"""The process that runs a provider's `localService`, so that it is supervised like any worker."""

import os
import socket
import subprocess

import trio

from agentproc.protocol.frames import CallFailed, Request
from agentproc.protocol.lifecycle import REFUSED
from agentproc.protocol.link import Link
from agentproc.shared.worker import exit_with_descendants, worker_handlers
from supervisor.gateway.processes.child import connect

_GRACE_SECONDS = 3


class StartService(Request[None, None]):
    command: list[str]
    cwd: str
    env: dict[str, str]


async def _serve(link_socket: socket.socket) -> None:
    servers: list[trio.Process] = []

    async def start(request: StartService) -> None:
        env = os.environ | request.env
        try:
            server = await trio.lowlevel.open_process(
                request.command, cwd=request.cwd, env=env, stdin=subprocess.DEVNULL
            )
        except OSError as error:
            raise CallFailed(f"cannot run {request.command[0]}: {error}", REFUSED) from None
        servers.append(server)
        nursery.start_soon(exit_with, server)

    async def exit_with(server: trio.Process) -> None:
        status = await server.wait()
        exit_with_descendants(status if status >= 0 else 128 - status)

    handlers = worker_handlers()
    handlers.add(StartService, start)
    async with trio.open_nursery() as nursery:
        await Link(link_socket, handlers).serve()
        for server in servers:
            server.terminate()
        nursery.cancel_scope.deadline = trio.current_time() + _GRACE_SECONDS
    exit_with_descendants(0)


if __name__ == "__main__":
    trio.run(_serve, connect("local service"))
