"""The list of the supervisor's built-in tools, and the feature that offers them to each turn."""

from collections.abc import Sequence
from functools import partial

from supervisor.config.settings import AgentSettings, Settings
from supervisor.features.admin import tools as admin
from supervisor.features.browser import tools as browser
from supervisor.features.media import tools as media
from supervisor.features.memory import tools as memory
from supervisor.features.messaging import tools as messaging
from supervisor.features.schedule import tools as schedule
from supervisor.features.subagents import tools as subagents
from supervisor.features.webtools import tools as web
from supervisor.gateway.feature import Feature, GatewayContext
from supervisor.gateway.tool import Tool
from supervisor.gateway.turns.tools import SupervisorTool

# In the order in which the model sees them.
TOOLS: tuple[Tool, ...] = (
    subagents.agents_list,
    browser.browser,
    schedule.cron,
    messaging.discord,
    admin.gateway,
    media.image,
    memory.memory_get,
    memory.memory_search,
    messaging.message,
    media.pdf,
    subagents.session_status,
    subagents.sessions_history,
    subagents.sessions_list,
    subagents.sessions_send,
    subagents.sessions_spawn,
    subagents.sessions_yield,
    messaging.slack,
    subagents.subagents,
    media.tts,
    web.web_fetch,
    web.web_search,
)


def available_tools(settings: Settings, agent: AgentSettings) -> dict[str, Tool]:
    """Those that exist at all for an agent, by name. Policy comes after."""
    return {tool.name: tool for tool in TOOLS if tool.is_available(settings, agent)}


class Toolbox(Feature):
    """Binds each built-in tool to the feature that it names. What an agent has is worked out once for each config."""

    def __init__(self, gateway: GatewayContext, features: Sequence[Feature]) -> None:
        super().__init__(gateway)
        services = {type(service): service for service in (gateway, *features)}
        usable = (tool for tool in TOOLS if tool.service in services)  # A feature may have failed to start.
        self._runners = {tool.name: partial(tool.run, services[tool.service]) for tool in usable}
        self._settings = gateway.settings
        self._by_agent: dict[str, dict[str, SupervisorTool]] = {}

    async def tools(self, agent: AgentSettings) -> dict[str, SupervisorTool]:
        if self._settings is not self.gateway.settings:
            self._settings, self._by_agent = self.gateway.settings, {}
        if agent.id not in self._by_agent:
            tools = available_tools(self._settings, agent).items()
            self._by_agent[agent.id] = {
                name: SupervisorTool(tool.definition, self._runners[name], tool.small_definition)
                for name, tool in tools
                if name in self._runners
            }
        return self._by_agent[agent.id]
