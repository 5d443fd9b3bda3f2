"""List the models that /model can switch to."""

from supervisor.commands._base import CommandCall
from supervisor.models.choice import offered_models


async def run(call: CommandCall) -> str:
    offered = offered_models(call.gateway.settings, call.agent)
    return "\n".join(f"{number}. `{model.ref}`" for number, model in enumerate(offered, 1)) or "No model is set."
