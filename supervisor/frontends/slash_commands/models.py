"""List the models that /model can switch to."""

from supervisor.config.models.choice import offered_models
from supervisor.frontends.slash_commands._base import CommandCall


async def run(call: CommandCall) -> str:
    offered = offered_models(call.gateway.settings, call.agent)
    return "\n".join(f"{number}. `{model.ref}`" for number, model in enumerate(offered, 1)) or "No model is set."
