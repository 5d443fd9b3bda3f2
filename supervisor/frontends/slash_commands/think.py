"""Show or set how hard the model thinks. With text after the level, for that message only."""

from typing import get_args

from agentproc.protocol.models import ThinkingLevel
from supervisor.frontends.slash_commands._base import CommandCall
from supervisor.gateway.turns.plan import session_thinking


async def run(call: CommandCall) -> str | None:
    level, *message = call.argument.split(maxsplit=1) or [""]
    if message and level.lower() in get_args(ThinkingLevel):
        call.forward(message[0], "followup", thinking=level.lower())
        return None
    current = session_thinking(call.gateway, call.agent, call.session_key)
    return await call.set_choice("thinking", get_args(ThinkingLevel), current)
