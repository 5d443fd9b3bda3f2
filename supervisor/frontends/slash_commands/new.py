"""Start a fresh conversation. Text after the command is its model, or else its first message."""

from agentproc.protocol.sessions import ResetSession
from supervisor.config.models.choice import is_offered
from supervisor.frontends.slash_commands._base import CommandCall
from supervisor.gateway.turns.plan import switch_model


async def run(call: CommandCall) -> str | None:
    if names_model := call.argument and is_offered(call.gateway.settings, call.agent, call.argument):
        await switch_model(call.gateway, call.agent, call.session_key, call.argument)
    await call.stop_earlier()
    await call.gateway.agents[call.agent.id].call(ResetSession(call.session_key))
    if not call.argument:
        return "Started a new conversation."
    if names_model:
        return f"Started a new conversation with `{call.argument}`."
    call.forward(call.argument)
    return None
