"""Reads a session's cleaned history."""

from supervisor.features.subagents.arguments import SessionsHistory, session_tool

TOOL = session_tool("sessions_history", SessionsHistory, "recall")
