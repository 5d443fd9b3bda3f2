"""The `memory_search` tool."""

import msgspec

from agentproc.protocol.tools import ToolResult
from agentproc.shared.tool_arguments import define_tool, parse_arguments
from supervisor.features.memory.feature import Memory
from supervisor.features.memory.privacy import require_private
from supervisor.features.memory.requests import FindInMemory
from supervisor.gateway.turns.tools import SupervisorTool, ToolUse

_DESCRIPTION = "Search your notes (MEMORY.md, memory/*.md). Do so before you answer about past events, people or plans."


class _Arguments(msgspec.Struct, rename="camel"):
    query: str
    max_results: int | None = None
    min_score: float | None = None


async def _run(use: ToolUse) -> ToolResult:
    require_private(use.run)
    given = parse_arguments(_Arguments, use.arguments)
    wanted = FindInMemory(use.run.agent_id, given.query, given.max_results, given.min_score)
    return ToolResult.of_text(msgspec.json.encode(await use.gateway.feature(Memory).searcher.find(wanted)).decode())


TOOL = SupervisorTool(define_tool("memory_search", _DESCRIPTION, _Arguments), _run)
