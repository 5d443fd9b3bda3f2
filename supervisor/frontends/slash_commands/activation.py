"""Show or set whether this group must mention the agent: mention, always."""

from supervisor.base.errors import UserError
from supervisor.frontends.slash_commands._base import CommandCall


async def run(call: CommandCall) -> str:
    origin = call.submission.origin
    if not origin.is_group:
        raise UserError("/activation applies only in a group chat.")
    if call.argument and call.gateway.settings.config.commands.owner_allow_from and not origin.is_owner:
        raise UserError("Only an owner can change this.", "denied")
    current = call.gateway.preferences.get(call.session_key, "activation") or "as the config has it"
    return await call.set_choice("activation", ("mention", "always"), current)
