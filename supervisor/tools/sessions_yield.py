"""Waits for subagents."""

from supervisor.subagents.arguments import SessionsYield, session_tool

TOOL = session_tool("sessions_yield", SessionsYield, "spawning")
