"""Lists a session's subagents."""

from supervisor.features.subagents.arguments import SubagentsList, session_tool

TOOL = session_tool("subagents", SubagentsList, "spawning")
