"""Stop the running turn, and drop the messages that wait."""

from supervisor.commands._base import CommandCall


async def run(call: CommandCall) -> str:
    return "Stopped." if call.stop_earlier() else "Nothing was running."
