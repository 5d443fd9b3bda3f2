"""Asks the agent in another session."""

from supervisor.subagents.arguments import SessionsSend, session_tool

TOOL = session_tool("sessions_send", SessionsSend, "messaging")
