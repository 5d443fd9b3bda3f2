"""List the commands."""

from supervisor.frontends.slash_commands._base import CommandCall, command_summaries


async def run(call: CommandCall) -> str:
    return "\n".join(f"- /{name}: {summary}" for name, summary in command_summaries().items())
