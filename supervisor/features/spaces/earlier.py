"""Where each conversation from before there were spaces worked, and where it works now."""

from agentproc.protocol.spaces import EarlierConversation, FillSpaces, ListTranscriptKeys
from agentproc.protocol.tools import AGENT_TOOLS
from supervisor.base.envelope import Origin, TurnOptions
from supervisor.config.people.access import resolve_access
from supervisor.config.policy.sandbox import resolve_sandbox
from supervisor.config.policy.tools import decide_tools
from supervisor.config.settings import AgentSettings
from supervisor.gateway.feature import GatewayContext


async def fill_spaces(gateway: GatewayContext, agent: AgentSettings) -> list[str]:
    """Returns what could not be moved, and why."""
    host, settings, household = gateway.agents[agent.id], gateway.settings, gateway.household
    workspace = agent.spec.workspace.path
    # Until an owner is named, any of these people may turn out to be the one who works in the workspace.
    move = not household.lacks_owner
    conversations = {}
    for key in await host.call(ListTranscriptKeys()):
        access = resolve_access(household, agent, key, Origin(""), TurnOptions())
        sandbox = resolve_sandbox(settings, agent, key)
        source = sandbox.mounts[0].host if sandbox.sandboxed else workspace
        if access.space.root == workspace or (sandbox.sandboxed and sandbox.workspace_access != "none"):
            conversations[key] = EarlierConversation(source, source)
            move = move and access.space.root == workspace  # Its container still shows the workspace.
            continue
        network, _, chat_id = (access.principal.id or "").partition(":")
        tools = decide_tools(settings, agent, key, _model(agent), AGENT_TOOLS, origin=Origin(network)).allowed
        could_read, group_id = "read" in tools or "exec" in tools, chat_id if access.is_groups else None
        conversations[key] = EarlierConversation(source, access.space.root, could_read, group_id)
    if all(each.source == each.root for each in conversations.values()):
        return []
    return await host.call(FillSpaces(conversations, move))


def _model(agent: AgentSettings) -> str:
    return agent.models[0].ref if agent.models else ""
