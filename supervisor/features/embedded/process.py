"""The helper process in which llama.cpp runs."""

import os
from typing import Any

import trio

from agentproc.protocol.frames import CallFailed, Request
from agentproc.protocol.link import Link
from agentproc.shared.worker import worker_handlers
from supervisor.features.embedded.server import ServerSpec, start_server, template_takes_tools
from supervisor.gateway.processes.child import connect


class LoadModel(Request[None, None]):
    server: ServerSpec


class ServerUrl(Request[None, str]):
    """Fails with the kind `invalid` if the model's chat template would silently drop the tools of a request."""

    with_tools: bool = False


def main() -> None:
    server: Any = None
    takes_tools = True

    async def load(request: LoadModel) -> None:
        nonlocal server, takes_tools
        server = start_server(request.server)
        takes_tools = template_takes_tools(server, request.server)

    async def url(request: ServerUrl) -> str:
        if request.with_tools and not takes_tools:
            raise CallFailed("its chat template does not support tools", "invalid")
        return str(server.listening_address)

    handlers = worker_handlers()
    handlers.add(LoadModel, load)
    handlers.add(ServerUrl, url)
    trio.run(Link(connect("model"), handlers).serve)
    os._exit(0)  # An orderly exit would wait for the answer that llama.cpp is writing.


if __name__ == "__main__":
    main()
