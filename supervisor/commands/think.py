"""Show or set how hard the model thinks."""

from typing import get_args

from agentproc.protocol.models import ThinkingLevel
from supervisor.commands._base import CommandCall
from supervisor.turns.plan import session_thinking


async def run(call: CommandCall) -> str:
    current = session_thinking(call.gateway, call.agent, call.session_key)
    return await call.set_choice("thinking", get_args(ThinkingLevel), current)
