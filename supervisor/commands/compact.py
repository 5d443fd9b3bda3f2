"""Summarise this conversation to make room. Text after the command says what to keep."""

from supervisor.commands._base import CommandCall
from supervisor.sessions.chores import queue_chore


async def run(call: CommandCall) -> None:
    queue_chore(call, "compact")
