"""Searches the web."""

from agentproc.protocol.tools import ToolResult
from agentproc.shared.tool_arguments import define_tool, parse_arguments
from supervisor.features.webtools.feature import WebTools
from supervisor.features.webtools.requests import SearchArguments
from supervisor.gateway.turns.tools import SupervisorTool, ToolUse


async def _run(use: ToolUse) -> ToolResult:
    arguments = parse_arguments(SearchArguments, use.arguments)
    return ToolResult.of_text(await use.gateway.feature(WebTools).search(arguments))


TOOL = SupervisorTool(
    define_tool("web_search", "Search the web. Gives up to 10 titles, URLs and snippets.", SearchArguments), _run
)
