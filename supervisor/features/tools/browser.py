"""Drives a web browser."""

from agentproc.protocol.tools import ToolResult
from agentproc.shared.tool_arguments import define_tool, parse_arguments
from supervisor.features.browser.feature import Browsers
from supervisor.features.browser.requests import BrowserArguments, flattened
from supervisor.gateway.turns.tools import SupervisorTool, ToolUse

_DESCRIPTION = (
    "Drive a browser, for pages that need scripts, logins or clicks. "
    "`open` a url; `snapshot` lists elements, each with a ref; `act` does a `kind` to a ref."
)


async def _run(use: ToolUse) -> ToolResult:
    arguments = parse_arguments(BrowserArguments, flattened(use.arguments))
    return await use.gateway.feature(Browsers).browse(use.run, arguments)


TOOL = SupervisorTool(define_tool("browser", _DESCRIPTION, BrowserArguments), _run)
