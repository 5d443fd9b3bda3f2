"""How a feature declares a tool. `supervisor/features/toolbox.py` lists them."""

import inspect
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import cached_property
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


@dataclass(frozen=True)
class Tool:
    """A built-in tool. It can be listed and described with no gateway running."""

    name: str
    describe: Callable[[], ToolDefinition]
    service: type[Any]  # the class of the handler's first argument: a feature, or `GatewayContext`
    handler: Callable[[Any, ToolUse], Awaitable[object]]
    is_available: Availability = _always

    @cached_property
    def definition(self) -> ToolDefinition:
        return self.describe()

    async def run(self, service: object, use: ToolUse) -> ToolResult:
        """The handler's answer as a result: text as it is, and anything else as JSON."""
        answer = await self.handler(service, use)
        if isinstance(answer, ToolResult):
            return answer
        return ToolResult.of_text(answer if isinstance(answer, str) else msgspec.json.encode(answer).decode())


def tool(
    name: str, arguments: type[ArgumentsT], service: type[ServiceT], *, available: Availability = _always
) -> Callable[[Callable[[ServiceT, ToolUse, ArgumentsT], Awaitable[object]]], Tool]:
    """Make a `Tool` of `async def handler(service, use, arguments)`.

    The model reads the docstring and the fields of `arguments`, and what it sends is checked against them.
    `available` says whether a config has the tool at all.
    """

    def describe() -> ToolDefinition:
        description = " ".join(inspect.cleandoc(arguments.__doc__ or "").split())
        return define_tool(name, description, arguments)

    def declare(handler: Callable[[ServiceT, ToolUse, ArgumentsT], Awaitable[object]]) -> Tool:
        async def checked(feature: ServiceT, use: ToolUse) -> object:
            return await handler(feature, use, parse_arguments(arguments, use.arguments))

        return Tool(name, describe, service, checked, available)

    return declare
