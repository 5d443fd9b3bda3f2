"""The `browser` tool."""

from agentproc.protocol.tools import ToolDefinition, ToolResult
from agentproc.shared.tool_arguments import define_tool, parse_arguments
from supervisor.features.browser.feature import Browsers
from supervisor.features.browser.requests import BrowserArguments, flattened
from supervisor.features.browser.switch import has_browser
from supervisor.gateway.tool import Tool
from supervisor.gateway.turns.tools import ToolUse

_DESCRIPTION = (
    "Drive a browser, for pages that need scripts, logins or clicks. "
    "`open` a url; `snapshot` lists elements, each with a ref; `act` does a `kind` to a ref."
)


def _describe() -> ToolDefinition:
    return define_tool("browser", _DESCRIPTION, BrowserArguments)


async def _browse(browsers: Browsers, use: ToolUse) -> ToolResult:
    return await browsers.browse(use.run, parse_arguments(BrowserArguments, flattened(use.arguments)))


browser = Tool("browser", _describe, Browsers, _browse, lambda settings, _agent: has_browser(settings.config))
