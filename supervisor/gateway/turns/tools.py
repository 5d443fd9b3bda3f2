"""Tools that run in the supervisor, because they need a key, another process or the gateway's own state."""

from collections.abc import Awaitable, Callable
from typing import Any

import msgspec

from agentproc.protocol.tools import ToolDefinition, ToolResult
from supervisor.gateway.state import GatewayState
from supervisor.gateway.turns.run import Run


class ToolUse(msgspec.Struct, frozen=True):
    """One call, which policy has already allowed. `arguments` come from the agent and are not to be trusted."""

    run: Run
    model_ref: str
    arguments: dict[str, Any]

    @property
    def gateway(self) -> GatewayState:
        return self.run.gateway


class SupervisorTool(msgspec.Struct, frozen=True):
    """A tool that is ready to be called. A `CallFailed` from `run` becomes the tool's error result."""

    definition: ToolDefinition
    run: Callable[[ToolUse], Awaitable[ToolResult]]
    small_definition: ToolDefinition | None = None  # A small model gets only the tools that have one.
