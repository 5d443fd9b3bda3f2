"""Asks the agent in another session."""

from supervisor.features.subagents.arguments import SessionsSend, session_tool

TOOL = session_tool("sessions_send", SessionsSend, "messaging")
