"""Tools that run in the supervisor. Each module of this package is the tool of that name, and defines `TOOL`.

All of them are imported for the first turn, so they keep heavy imports inside `run`.
"""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any

from agentproc.protocol.tools import ToolDefinition, ToolResult
from supervisor.config.settings import AgentSettings, Settings
from supervisor.discovery import load_member, members

if TYPE_CHECKING:
    from supervisor.gateway.gateway import Gateway
    from supervisor.turns.run import Run


@dataclass(frozen=True)
class ToolUse:
    """One call, which policy has already allowed. `arguments` come from the agent and are not to be trusted."""

    gateway: "Gateway"
    run: "Run"
    model_ref: str
    arguments: dict[str, Any]
    show: Callable[[str], None]  # live output


@dataclass(frozen=True)
class SupervisorTool:
    definition: ToolDefinition
    # A `CallFailed` becomes the tool's error result.
    run: Callable[[ToolUse], Awaitable[ToolResult]]
    # Whether the tool exists at all under these settings. Policy comes after.
    exists: Callable[[Settings, AgentSettings], bool] = lambda _settings, _agent: True


@cache
def _all_tools() -> dict[str, SupervisorTool]:
    return {name: load_member("supervisor.tools", name).TOOL for name in members("supervisor.tools")}


def fixed_tools(settings: Settings, agent: AgentSettings) -> dict[str, SupervisorTool]:
    return {name: tool for name, tool in _all_tools().items() if tool.exists(settings, agent)}
