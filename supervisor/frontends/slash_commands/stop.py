"""Stop the running turn and its subagents, and drop the messages that wait."""

from supervisor.frontends.slash_commands._base import CommandCall


async def run(call: CommandCall) -> str:
    return "Stopped." if await call.stop_earlier() else "Nothing was running."
