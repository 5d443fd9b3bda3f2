"""What a wire protocol's module provides, and what it is given."""

from collections.abc import Callable, Hashable
from functools import cache
from importlib import import_module
from typing import Any, Protocol, cast

import msgspec

from agentproc.protocol.models import ModelSpec, Sampling
from agentproc.protocol.tools import ToolDefinition
from agentproc.providers.base import ModelError
from agentproc.providers.draft import Draft
from agentproc.providers.rounds import Round

Json = dict[str, Any]

_MODULE_BY_API = {
    "openai-completions": "completions",
    "openai-responses": "responses",
    "anthropic-messages": "anthropic",
    "google-generative-ai": "google",
    "ollama": "ollama",
}


class Outline(msgspec.Struct):
    """The pieces of one request."""

    model: ModelSpec
    sampling: Sampling  # the run's, with the gaps filled from the model's `params`
    session_id: str
    system: str
    tools: msgspec.Raw | None  # an array
    earlier: list[msgspec.Raw]  # to splice into the array of messages
    latest: list[Json]  # the last round's messages, which the protocol may mark for caching
    # The model is answering tool results, and the thinking with which its turn began cannot be sent.
    lacks_reasoning: bool


class Parser(Protocol):
    def read(self, event: Json) -> None:
        """Add an event to the draft. Raises `ModelError`, or ValueError for an event of the wrong shape."""

    def close(self) -> None:
        """The reply has ended, cleanly or not."""


class Wire(Hashable, Protocol):
    def encode_tool(self, tool: ToolDefinition) -> Json: ...

    def encode_round(self, round_: Round, model: ModelSpec) -> list[Json]: ...

    def encode_request(self, outline: Outline) -> Json: ...

    Parser: Callable[[Draft], Parser]


@cache
def load_wires() -> dict[str, Wire]:
    modules = {api: import_module(f"agentproc.providers.wires.{name}") for api, name in _MODULE_BY_API.items()}
    return cast(dict[str, Wire], modules)


def wire_for(model: ModelSpec) -> Wire:
    if model.api not in _MODULE_BY_API:
        raise ModelError(f"the api {model.api!r} is not supported. Use one of {', '.join(_MODULE_BY_API)}.", "invalid")
    return load_wires()[model.api]


def present(**fields: Any) -> Json:
    """The fields that have a value: providers refuse null where they accept absence."""
    return {name: value for name, value in fields.items() if value is not None}
