"""Starts a subagent."""

from supervisor.features.subagents.arguments import SessionsSpawn, session_tool

TOOL = session_tool("sessions_spawn", SessionsSpawn, "spawning")
