"""How a feature declares a tool. `supervisor/features/toolbox.py` lists them."""

import inspect
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, TypeVar

import msgspec

from agentproc.protocol.tools import ToolDefinition, ToolResult
from agentproc.shared.tool_arguments import define_tool, parse_arguments
from supervisor.config.settings import AgentSettings, Settings
from supervisor.gateway.turns.tools import ToolUse

ServiceT = TypeVar("ServiceT")
ArgumentsT = TypeVar("ArgumentsT", bound=msgspec.Struct)

Availability = Callable[[Settings, AgentSettings], object]


def _always(_settings: Settings, _agent: AgentSettings) -> bool:
    return True


class SmallArguments(msgspec.Struct):
    """The few, flat arguments that a small model gives a tool. The docstring is what it reads."""

    def in_full(self) -> dict[str, Any]:
        """The same call in the tool's usual arguments."""
        raise NotImplementedError


@dataclass(frozen=True)
class Tool:
    """A built-in tool. It can be listed and described with no gateway running."""

    name: str
    describe: Callable[[], ToolDefinition]
    service: type[Any]  # the class of the handler's first argument: a feature, or `GatewayContext`
    handler: Callable[[Any, ToolUse], Awaitable[object]]
    is_available: Availability = _always
    small: type[SmallArguments] | None = None

    @cached_property
    def definition(self) -> ToolDefinition:
        return self.describe()

    @cached_property
    def small_definition(self) -> ToolDefinition | None:
        return _definition(self.name, self.small) if self.small else None

    async def run(self, service: object, use: ToolUse) -> ToolResult:
        """The handler's answer as a result: text as it is, and anything else as JSON."""
        if self.small and use.run.models[use.model_ref].small:
            use = msgspec.structs.replace(use, arguments=parse_arguments(self.small, use.arguments).in_full())
        answer = await self.handler(service, use)
        if isinstance(answer, ToolResult):
            return answer
        return ToolResult.of_text(answer if isinstance(answer, str) else msgspec.json.encode(answer).decode())


def _definition(name: str, arguments: type[msgspec.Struct]) -> ToolDefinition:
    return define_tool(name, " ".join(inspect.cleandoc(arguments.__doc__ or "").split()), arguments)


def tool(
    name: str,
    arguments: type[ArgumentsT],
    service: type[ServiceT],
    *,
    available: Availability = _always,
    small: type[SmallArguments] | None = None,
) -> Callable[[Callable[[ServiceT, ToolUse, ArgumentsT], Awaitable[object]]], Tool]:
    """Make a `Tool` of `async def handler(service, use, arguments)`.

    The model reads the docstring and the fields of `arguments`, and what it sends is checked against them.
    `available` says whether a config has the tool at all. A small model gets it only if it has `small`.
    """

    def declare(handler: Callable[[ServiceT, ToolUse, ArgumentsT], Awaitable[object]]) -> Tool:
        async def checked(feature: ServiceT, use: ToolUse) -> object:
            return await handler(feature, use, parse_arguments(arguments, use.arguments))

        return Tool(name, partial(_definition, name, arguments), service, checked, available, small)

    return declare
