"""Summarise this conversation to make room. Text after the command says what to keep."""

from supervisor.features.sessions.maintenance import queue_chore
from supervisor.frontends.slash_commands._base import CommandCall


async def run(call: CommandCall) -> None:
    queue_chore(call, "compact")
