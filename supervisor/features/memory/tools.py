"""The `memory_search` and `memory_get` tools."""

from typing import Annotated, Any

import msgspec

from agentproc.protocol.memory import Excerpt, ReadMemory
from supervisor.config.features.memory import has_memory
from supervisor.features.memory.feature import Memory
from supervisor.features.memory.requests import Findings, FindInMemory
from supervisor.features.memory.searching import notebook_of
from supervisor.gateway.feature import GatewayContext
from supervisor.gateway.tool import SmallArguments, tool
from supervisor.gateway.turns.tools import ToolUse

_Count = Annotated[int, msgspec.Meta(ge=0, lt=2**31)]
_USUAL_LINES = 120
_FEW_RESULTS = 3


class MemorySearch(msgspec.Struct, rename="camel"):
    """Search your notes (MEMORY.md, memory/*.md). Do so before you answer about past events, people or plans."""

    query: str
    max_results: int | None = None
    min_score: float | None = None


class Recall(SmallArguments):
    """Look up what the user told you before."""

    query: str

    def in_full(self) -> dict[str, Any]:
        return {"query": self.query, "maxResults": _FEW_RESULTS}


@tool("memory_search", MemorySearch, Memory, available=has_memory, small=Recall)
async def memory_search(memory: Memory, use: ToolUse, given: MemorySearch) -> Findings:
    asked = FindInMemory(use.run.agent_id, given.query, given.max_results, given.min_score, use.run.access.space)
    return await memory.searcher.find(asked)


class MemoryGet(msgspec.Struct):
    """Read lines of one of your notes."""

    path: str
    first_line: _Count = msgspec.field(default=1, name="from")
    lines: _Count = _USUAL_LINES


@tool("memory_get", MemoryGet, GatewayContext, available=has_memory)
async def memory_get(gateway: GatewayContext, use: ToolUse, given: MemoryGet) -> Excerpt:
    notebook = notebook_of(gateway.settings, use.run.agent, use.run.access.space)
    request = ReadMemory(notebook, given.path, given.first_line or 1, given.lines or _USUAL_LINES)
    return await gateway.agents[use.run.agent_id].call(request)
