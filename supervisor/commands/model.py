"""Show or set this conversation's model."""

from supervisor.commands._base import CommandCall
from supervisor.models.choice import offered_models
from supervisor.turns.plan import session_models, switch_model


async def run(call: CommandCall) -> str:
    gateway, key = call.gateway, call.session_key
    if call.argument.lower() == "list":
        return "\n".join(f"- `{model.ref}`" for model in offered_models(gateway.settings, call.agent))
    if call.argument.lower() not in ("", "status"):
        await switch_model(gateway, call.agent, key, call.argument)
    first, *fallbacks = (f"`{model.ref}`" for model in session_models(gateway, call.agent, key))
    return f"The model is {first}" + (f", falling back to {', '.join(fallbacks)}." if fallbacks else ".")
