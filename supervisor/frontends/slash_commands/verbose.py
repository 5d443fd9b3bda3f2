"""Show or set whether each tool call is announced."""

from supervisor.frontends.slash_commands._base import CommandCall
from supervisor.gateway.turns.plan import is_verbose


async def run(call: CommandCall) -> str:
    current = "on" if is_verbose(call.gateway, call.agent, call.session_key) else "off"
    return await call.set_choice("verbose", ("on", "off"), current)
