"""Where an MCP server that is a program may connect: where its agent may, and to the URLs that its config names."""

from supervisor.config.network.attempts import NetworkRules
from supervisor.config.network.hosts import hosts_of_urls
from supervisor.config.network.rules import agent_network, rules_of
from supervisor.config.policy.overlay import overlay
from supervisor.config.schema.mcp import OwnMcpServerConfig
from supervisor.config.schema.network import NetworkConfig, ServerNetwork
from supervisor.config.settings import AgentSettings, Settings
from supervisor.features.approvals.grants import Grants
from supervisor.features.network.client import RelayedClient
from supervisor.features.network.log import ConnectionLog
from supervisor.gateway.state import GatewayState


def server_rules(settings: Settings, name: str, agent_id: str | None) -> NetworkRules:
    """With no `agent_id` they are those of `clawherd.defaults`."""
    own = settings.config.clawherd.mcp.get(name, OwnMcpServerConfig()).network or ServerNetwork()
    if agent_id:
        inherited = agent_network(settings, settings.agent(agent_id))
    else:
        inherited = settings.config.clawherd.defaults.network or NetworkConfig()
    allow = (*(inherited.allow or ()), *(own.allow or ()))
    rules = rules_of(overlay(inherited, own, NetworkConfig(allow=allow)), f"clawherd.mcp.{name}.network")
    server = settings.config.mcp.servers.get(name)
    return rules.adding([*hosts_of_urls((*server.args, *map(str, server.env.values())))] if server else ())


def has_own_process(settings: Settings, name: str, agent: AgentSettings) -> bool:
    """Agents share a server's process only where the same rules hold for them."""
    if not (settings.config.mcp.servers[name].command and agent.own.network):
        return False
    return server_rules(settings, name, agent.id) != server_rules(settings, name, None)


class ServerClient(RelayedClient):
    def __init__(
        self, gateway: GatewayState, grants: Grants, log: ConnectionLog, server: str, agent_id: str | None
    ) -> None:
        super().__init__(gateway, grants, log, f"mcp:{server}")
        self.server = server
        self.agent_id = agent_id

    def configured_rules(self) -> NetworkRules:
        return server_rules(self.gateway.settings, self.server, self.agent_id)
