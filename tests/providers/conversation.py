"""A session's side of model calls, over a real link whose other end posts to a model as the broker does."""

import http.client
import json
import socket
from contextlib import asynccontextmanager, closing
from urllib.parse import urlsplit

import trio

from agentproc.protocol.frames import CallFailed
from agentproc.protocol.link import Handlers, Link
from agentproc.protocol.messages import Text, ToolResultMessage, UserMessage
from agentproc.protocol.models import ModelCall, ModelRefusal, ModelSpec, Sampling
from agentproc.protocol.tools import ToolDefinition
from agentproc.providers.base import Prompt
from agentproc.providers.completion import complete
from agentproc.providers.request import RequestEncoder
from agentproc.sessions.context import ModelContext
from tests.support.fake_model import Request, fault_in, protocol_at

READ = ToolDefinition("read", "Read a file.", {"type": "object", "properties": {"path": {"type": "string"}}})
PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="

# For each protocol: a model id, the inference path, and the header that carries the key.
PROTOCOLS = {
    "openai-completions": ("gpt-5", "/v1/chat/completions", "Authorization"),
    "openai-responses": ("gpt-5.2", "/v1/responses", "Authorization"),
    "anthropic-messages": ("claude-sonnet-4-5", "/v1/messages", "x-api-key"),
    "google-generative-ai": ("gemini-3-pro", "/v1beta/models/{id}:streamGenerateContent?alt=sse", "x-goog-api-key"),
    "ollama": ("qwen3:8b", "/api/chat", "Authorization"),
}


def model_of(api="openai-completions", **fields):
    return ModelSpec(**{"provider": api, "id": PROTOCOLS[api][0], "api": api, **fields})


def in_context(messages):
    """As a session gives them to a model."""
    context = ModelContext((message, None) for message in messages)
    context.close_calls()
    return context.messages


def request_for(model, messages=None, system="", tools=(), sampling=None):
    prompt = Prompt(
        system, tools, in_context(messages or [UserMessage("Hello", 1)]), {}, sampling or Sampling(), "session-1"
    )
    return json.loads(RequestEncoder(model).encode(prompt))


def refusal_of(model, body, signatures=()):
    """Why the fake of the model's protocol would refuse `body`, or None."""
    path = PROTOCOLS[model.api][1].format(id=model.id)
    request = Request(path, {"anthropic-version": "2023-06-01"}, body, 1, protocol_at(path))
    return fault_in(request, set(signatures))


class Conversation:
    def __init__(self, origin, key):
        self.model = model_of()
        self.system = "Be brief."
        self.tools = [READ]
        self.messages = []
        self.sampling = Sampling()
        self.deltas = []
        self._origin, self._key = origin, key
        self.encoded = {}

    @asynccontextmanager
    async def connected(self):
        handlers = Handlers()
        handlers.add_streaming(ModelCall, self._relay)
        near, far = socket.socketpair()
        self._link = Link(near)
        async with trio.open_nursery() as nursery:
            nursery.start_soon(self._link.serve)
            nursery.start_soon(Link(far, handlers).serve)
            yield self
            nursery.cancel_scope.cancel()

    async def say(self, content="Hello", *, live=False):
        self.messages.append(UserMessage(content, 1))
        return await self.go_on(live=live)

    async def answer_calls(self, *content):
        for call in self.messages[-1].tool_calls:
            self.messages.append(ToolResultMessage(call.id, call.name, list(content or [Text("done")]), False, 1))
        return await self.go_on()

    async def go_on(self, *, live=False):
        prompt = Prompt(self.system, self.tools, in_context(self.messages), self.encoded, self.sampling, "session-1")
        self.messages.append(
            await complete(self._link, "run", self.model, prompt, self.deltas.append if live else None)
        )
        return self.messages[-1]

    async def _relay(self, call, items):
        _, path, key_header = PROTOCOLS[self.model.api]
        key = f"Bearer {self._key}" if key_header == "Authorization" else self._key
        headers = {key_header: key, "Content-Type": "application/json", "anthropic-version": "2023-06-01"}
        with closing(http.client.HTTPConnection(urlsplit(self._origin).netloc)) as connection:
            await trio.to_thread.run_sync(connection.request, "POST", path.format(id=self.model.id), call.body, headers)
            response = await trio.to_thread.run_sync(connection.getresponse)
            if response.status != 200:
                retry_after = response.headers["Retry-After"]
                return ModelRefusal(response.status, response.read(), retry_after and float(retry_after))
            try:
                while chunk := await trio.to_thread.run_sync(response.read1, abandon_on_cancel=True):
                    await items.send(chunk)
            except trio.Cancelled:
                connection.sock.shutdown(socket.SHUT_RDWR)  # frees the reading thread
                raise
            except http.client.IncompleteRead:
                raise CallFailed("the connection was lost.", "network") from None
        return None
