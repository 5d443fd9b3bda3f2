"""Waits for subagents."""

from supervisor.features.subagents.arguments import SessionsYield, session_tool

TOOL = session_tool("sessions_yield", SessionsYield, "spawning")
