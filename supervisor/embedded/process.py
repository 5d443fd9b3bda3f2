"""The helper process in which llama.cpp runs."""

import os
from typing import Any

import trio

from agentproc.protocol.frames import CallFailed, Request
from agentproc.protocol.lifecycle import REFUSED
from agentproc.protocol.link import Link
from agentproc.protocol.worker import worker_handlers
from supervisor.embedded.server import ServerSpec, start_server
from supervisor.processes.child import connect


class LoadModel(Request[None, None]):
    server: ServerSpec


class ServerUrl(Request[None, str]):
    pass


def main() -> None:
    server: Any = None

    async def load(request: LoadModel) -> None:
        nonlocal server
        try:
            server = start_server(request.server)
        except ImportError as error:
            remedy = "install that library of the system's (on Debian, `apt install libgomp1`)"
            raise CallFailed(f"llama.cpp cannot start: {error}; {remedy}", REFUSED) from None
        except RuntimeError:
            message = f"llama.cpp cannot load {request.server.weights}; `clawherd logs` has its reasons"
            raise CallFailed(message, REFUSED) from None

    async def url(_: ServerUrl) -> str:
        return str(server.listening_address)

    handlers = worker_handlers()
    handlers.add(LoadModel, load)
    handlers.add(ServerUrl, url)
    trio.run(Link(connect("model"), handlers).serve)
    os._exit(0)  # An orderly exit would wait for the answer that llama.cpp is writing.


if __name__ == "__main__":
    main()
