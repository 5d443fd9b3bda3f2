"""Shows a session's state, and switches its model."""

from supervisor.features.subagents.arguments import SessionStatus, session_tool

TOOL = session_tool("session_status", SessionStatus, "recall")
