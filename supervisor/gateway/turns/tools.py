"""Tools that run in the supervisor. Each module of this package is the tool of that name, and defines `TOOL`.

A tool's module is imported by its first call. Until then the model is offered its entry in `definitions.json`, which
`python -m supervisor.features.tools` writes again.
"""

from collections.abc import Awaitable, Callable
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from agentproc.protocol.tools import ToolDefinition, ToolResult
from supervisor.base.discovery import load_member
from supervisor.config.settings import AgentSettings, Settings
from supervisor.features.tools._presence import absent_tools

if TYPE_CHECKING:
    from supervisor.gateway.core.gateway import Gateway
    from supervisor.gateway.turns.run import Run

DEFINITIONS = Path(__file__).parents[2] / "features/tools/definitions.json"


class ToolUse(msgspec.Struct, frozen=True):
    """One call, which policy has already allowed. `arguments` come from the agent and are not to be trusted."""

    gateway: "Gateway"
    run: "Run"
    model_ref: str
    arguments: dict[str, Any]
    show: Callable[[str], None]  # live output


class SupervisorTool(msgspec.Struct, frozen=True):
    definition: ToolDefinition
    # A `CallFailed` becomes the tool's error result.
    run: Callable[[ToolUse], Awaitable[ToolResult]]


class _FixedTools:
    """Those that exist at all for an agent, worked out once for each config. Policy comes after."""

    def __init__(self) -> None:
        self._settings: Settings | None = None
        self._by_agent: dict[str, dict[str, SupervisorTool]] = {}

    def __call__(self, settings: Settings, agent: AgentSettings) -> dict[str, SupervisorTool]:
        if settings is not self._settings:
            self._settings, self._by_agent = settings, {}
        if agent.id not in self._by_agent:
            absent = absent_tools(settings, agent)
            self._by_agent[agent.id] = {name: tool for name, tool in _offered().items() if name not in absent}
        return self._by_agent[agent.id].copy()


fixed_tools = _FixedTools()


def load_tool(name: str) -> SupervisorTool:
    tool: SupervisorTool = load_member("supervisor.features.tools", name).TOOL
    return tool


@cache
def _offered() -> dict[str, SupervisorTool]:
    definitions = msgspec.json.decode(DEFINITIONS.read_bytes(), type=list[ToolDefinition])
    return {each.name: SupervisorTool(each, partial(_load_and_run, each.name)) for each in definitions}


async def _load_and_run(name: str, use: ToolUse) -> ToolResult:
    return await load_tool(name).run(use)
