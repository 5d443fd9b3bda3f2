"""The helper process in which a local embedding model runs."""

import os
import secrets
from typing import Any

import trio

from agentproc.protocol.frames import CallFailed, Request
from agentproc.protocol.link import Link
from agentproc.shared.worker import worker_handlers
from supervisor.base.machine import cores
from supervisor.features.embedded.server import ServerSpec, start_server
from supervisor.gateway.processes.child import connect

_CONTEXT_TOKENS = 1024


class LoadEmbedder(Request[None, None]):
    weights: str


class Embed(Request[None, list[list[float]]]):
    texts: list[str]


def load(weights: str) -> Any:
    """llama.cpp listens on loopback whether or not we want it to, so it gets a key that nobody is told."""
    return start_server(ServerSpec(weights, _CONTEXT_TOKENS, cores(), key=secrets.token_hex(24), embeddings=True))


def embed(server: Any, text: str) -> list[float]:
    """llama.cpp refuses a text that is longer than the model's window, so such a one is shortened."""
    while "data" not in (answer := server.handle_embeddings({"input": text})):
        if not (text := text[: len(text) * 2 // 3]):
            raise CallFailed(f"the local model gives no embeddings: {answer}")
    return list(answer["data"][0]["embedding"])


def main() -> None:
    server: Any = None

    async def greet(request: LoadEmbedder) -> None:
        nonlocal server
        server = load(request.weights)

    async def embed_all(request: Embed) -> list[list[float]]:
        return [await trio.to_thread.run_sync(embed, server, text) for text in request.texts]

    handlers = worker_handlers()
    handlers.add(LoadEmbedder, greet)
    handlers.add(Embed, embed_all)
    trio.run(Link(connect("embeddings"), handlers).serve)
    os._exit(0)


if __name__ == "__main__":
    main()
