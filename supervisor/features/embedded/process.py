"""The helper process in which llama.cpp runs."""

import os
from typing import Any

import trio

from agentproc.protocol.frames import Request
from agentproc.protocol.link import Link
from agentproc.shared.worker import worker_handlers
from supervisor.features.embedded.server import ServerSpec, start_server
from supervisor.gateway.processes.child import connect


class LoadModel(Request[None, None]):
    server: ServerSpec


class ServerUrl(Request[None, str]):
    pass


def main() -> None:
    server: Any = None

    async def load(request: LoadModel) -> None:
        nonlocal server
        server = start_server(request.server)

    async def url(_: ServerUrl) -> str:
        return str(server.listening_address)

    handlers = worker_handlers()
    handlers.add(LoadModel, load)
    handlers.add(ServerUrl, url)
    trio.run(Link(connect("model"), handlers).serve)
    os._exit(0)  # An orderly exit would wait for the answer that llama.cpp is writing.


if __name__ == "__main__":
    main()
