"""Joins the MCP servers to the gateway. With none configured, nothing more is imported."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

from agentproc.protocol.frames import CallFailed
from agentproc.protocol.link import Handlers
from supervisor.config.settings import AgentSettings, Settings
from supervisor.features.mcp.names import HELPER_PREFIX
from supervisor.gateway.on_demand import Helper, OnDemand
from supervisor.gateway.turns.tools import SupervisorTool

if TYPE_CHECKING:
    from supervisor.features.mcp.registry import Registry


class McpServers(OnDemand):
    """Runs one helper for each server that is in use. Who may call its tools is for `config.policy.sharing`."""

    @cached_property
    def _registry(self) -> "Registry":
        from supervisor.features.mcp.registry import Registry

        return Registry(self)

    async def run(self) -> None:
        if self.gateway.settings.config.mcp.servers:
            self._registry.review(None)

    async def apply(self, old: Settings) -> None:
        await super().apply(old)
        if self.gateway.settings.config.mcp.servers:
            self._registry.review(old)

    def helper(self, name: str, settings: Settings) -> Helper:
        from supervisor.features.mcp.catalog import enabled_servers
        from supervisor.features.mcp.launch import server_helper

        if (server := name.removeprefix(HELPER_PREFIX)) not in enabled_servers(settings):
            raise CallFailed("it is no longer in the config", "denied")
        return server_helper(server, settings)

    async def tools(self, agent: AgentSettings) -> "dict[str, SupervisorTool]":
        return await self._registry.tools(agent) if self.gateway.settings.config.mcp.servers else {}

    def serve_control(self, handlers: Handlers) -> None:
        from supervisor.features.mcp.requests import ProbeServers

        handlers.add(ProbeServers, lambda request: self._registry.probe(request.name))

    async def status(self) -> dict[str, Any]:
        failures = self._registry.failures() if self.gateway.settings.config.mcp.servers else []
        return await super().status() | {"warnings": failures}
