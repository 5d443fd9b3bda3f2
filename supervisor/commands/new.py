"""Start a fresh conversation. Text after the command is its first message."""

from agentproc.protocol.sessions import ResetSession
from supervisor.commands._base import CommandCall


async def run(call: CommandCall) -> str | None:
    await call.stop_earlier()
    await call.gateway.agents[call.agent.id].call(ResetSession(call.session_key))
    if not call.argument:
        return "Started a new conversation."
    call.forward(call.argument)
    return None
