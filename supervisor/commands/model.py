"""Show or set this conversation's model."""

from supervisor.commands._base import CommandCall
from supervisor.models.choice import offered_models
from supervisor.turns.plan import session_models


async def run(call: CommandCall) -> str:
    gateway, key = call.gateway, call.session_key
    if call.argument.lower() == "list":
        return "\n".join(f"- `{model.ref}`" for model in offered_models(gateway.settings, call.agent))
    if call.argument.lower() in ("default", "reset"):
        await gateway.preferences.set(key, model=None)
    elif call.argument.lower() not in ("", "status"):
        (model,) = session_models(gateway, call.agent, key, call.argument)
        await gateway.preferences.set(key, model=f"{model.ref}@{model.profile}" if model.profile else model.ref)
    first, *fallbacks = (f"`{model.ref}`" for model in session_models(gateway, call.agent, key))
    return f"The model is {first}" + (f", falling back to {', '.join(fallbacks)}." if fallbacks else ".")
