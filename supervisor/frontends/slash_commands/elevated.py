"""Show or set whether commands leave the sandbox. With text after the level, for that message only."""

from supervisor.base.errors import UserError
from supervisor.config.policy.elevated import elevation_refusal
from supervisor.config.policy.sandbox import is_sandboxed
from supervisor.features.approvals.placement import LEVELS, MESSAGE_LEVELS, session_level
from supervisor.frontends.slash_commands._base import CommandCall


async def run(call: CommandCall) -> str | None:
    settings = call.gateway.settings
    level, *message = call.argument.split(maxsplit=1) or [""]
    refusal = elevation_refusal(settings.config, call.agent, call.submission.origin)
    if refusal and level.lower() != "off":
        raise UserError(f"Elevated mode is not available: {refusal}.")
    if message and level.lower() in LEVELS:
        MESSAGE_LEVELS[call.submission] = level.lower()
        call.forward(message[0], "followup")
        return None
    answer = await call.set_choice("elevated", LEVELS, session_level(call.gateway, call.session_key) or "off")
    if is_sandboxed(settings, call.agent, call.session_key):
        return answer
    return f"{answer} This conversation has no sandbox, so it changes nothing here."
