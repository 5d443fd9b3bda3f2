"""The session tools. The code behind each is loaded by its first call."""

from supervisor.features.subagents import arguments
from supervisor.features.subagents.feature import Subagents
from supervisor.gateway.tool import tool
from supervisor.gateway.turns.tools import ToolUse


@tool("sessions_list", arguments.SessionsList, Subagents)
async def sessions_list(feature: Subagents, use: ToolUse, given: arguments.SessionsList) -> object:
    from supervisor.features.subagents import reading

    return await reading.sessions_list(feature.manager, use, given)


@tool("sessions_history", arguments.SessionsHistory, Subagents)
async def sessions_history(feature: Subagents, use: ToolUse, given: arguments.SessionsHistory) -> object:
    from supervisor.features.subagents import reading

    return await reading.sessions_history(feature.manager, use, given)


@tool("session_status", arguments.SessionStatus, Subagents)
async def session_status(feature: Subagents, use: ToolUse, given: arguments.SessionStatus) -> object:
    from supervisor.features.subagents import reading

    return await reading.session_status(feature.manager, use, given)


@tool("sessions_send", arguments.SessionsSend, Subagents)
async def sessions_send(feature: Subagents, use: ToolUse, given: arguments.SessionsSend) -> object:
    from supervisor.features.subagents import messaging

    return await messaging.sessions_send(feature.manager, use, given)


@tool("sessions_spawn", arguments.SessionsSpawn, Subagents)
async def sessions_spawn(feature: Subagents, use: ToolUse, given: arguments.SessionsSpawn) -> object:
    from supervisor.features.subagents import spawning

    return await spawning.sessions_spawn(feature.manager, use, given)


@tool("sessions_yield", arguments.SessionsYield, Subagents)
async def sessions_yield(feature: Subagents, use: ToolUse, given: arguments.SessionsYield) -> object:
    from supervisor.features.subagents import spawning

    return await spawning.sessions_yield(feature.manager, use, given)


@tool("subagents", arguments.SubagentsList, Subagents)
async def subagents(feature: Subagents, use: ToolUse, given: arguments.SubagentsList) -> object:
    from supervisor.features.subagents import spawning

    return await spawning.subagents(feature.manager, use, given)


@tool("agents_list", arguments.AgentsList, Subagents)
async def agents_list(feature: Subagents, use: ToolUse, given: arguments.AgentsList) -> object:
    from supervisor.features.subagents import spawning

    return await spawning.agents_list(feature.manager, use, given)
