"""Lists the agents within reach."""

from supervisor.features.subagents.arguments import AgentsList, session_tool

TOOL = session_tool("agents_list", AgentsList, "spawning")
