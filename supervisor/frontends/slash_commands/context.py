"""Show what fills the model's window, and what was cut."""

from supervisor.features.sessions.maintenance import queue_chore
from supervisor.frontends.slash_commands._base import CommandCall


async def run(call: CommandCall) -> None:
    queue_chore(call, "context")
