"""Show what fills the model's window, and what was cut."""

from supervisor.commands._base import CommandCall
from supervisor.sessions.chores import queue_chore


async def run(call: CommandCall) -> None:
    queue_chore(call, "context")
