"""Lists the sessions within reach."""

from supervisor.features.subagents.arguments import SessionsList, session_tool

TOOL = session_tool("sessions_list", SessionsList, "recall")
