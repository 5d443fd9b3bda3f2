"""Reads a web page or a PDF as text."""

from agentproc.protocol.tools import ToolResult
from agentproc.shared.tool_arguments import define_tool, parse_arguments
from supervisor.features.webtools.feature import WebTools
from supervisor.features.webtools.requests import FetchArguments
from supervisor.gateway.turns.tools import SupervisorTool, ToolUse


async def _run(use: ToolUse) -> ToolResult:
    return ToolResult.of_text(await use.gateway.feature(WebTools).fetch(parse_arguments(FetchArguments, use.arguments)))


TOOL = SupervisorTool(
    define_tool("web_fetch", "Read a web page or PDF as text. Runs no scripts.", FetchArguments), _run
)
