"""The `memory_get` tool."""

from typing import Annotated

import msgspec

from agentproc.protocol.memory import ReadMemory
from agentproc.protocol.tools import ToolResult
from agentproc.shared.tool_arguments import define_tool, parse_arguments
from supervisor.features.memory.privacy import require_private
from supervisor.features.memory.searching import notebook_of
from supervisor.gateway.turns.tools import SupervisorTool, ToolUse

_Count = Annotated[int, msgspec.Meta(ge=0, lt=2**31)]
_USUAL_LINES = 120


class _Arguments(msgspec.Struct):
    path: str
    first_line: _Count = msgspec.field(default=1, name="from")
    lines: _Count = _USUAL_LINES


async def _run(use: ToolUse) -> ToolResult:
    require_private(use.run)
    given, notebook = parse_arguments(_Arguments, use.arguments), notebook_of(use.gateway.settings, use.run.agent)
    request = ReadMemory(notebook, given.path, given.first_line or 1, given.lines or _USUAL_LINES)
    return ToolResult.of_text(msgspec.json.encode(await use.gateway.agents[use.run.agent_id].call(request)).decode())


TOOL = SupervisorTool(define_tool("memory_get", "Read lines of one of your notes.", _Arguments), _run)
