"""The `web_fetch` and `web_search` tools."""

from supervisor.features.webtools.feature import WebTools
from supervisor.features.webtools.providers import can_search
from supervisor.features.webtools.requests import FetchArguments, SearchArguments
from supervisor.gateway.tool import tool
from supervisor.gateway.turns.tools import ToolUse


@tool("web_fetch", FetchArguments, WebTools, available=lambda settings, _: settings.config.tools.web.fetch.enabled)
async def web_fetch(web: WebTools, use: ToolUse, given: FetchArguments) -> str:
    return await web.fetch(use.run, given)


@tool("web_search", SearchArguments, WebTools, available=lambda settings, _: can_search(settings))
async def web_search(web: WebTools, _use: ToolUse, given: SearchArguments) -> str:
    return await web.search(given)
