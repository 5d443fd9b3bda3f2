"""One embedded model's process."""

import math

from supervisor.base import machine
from supervisor.config.confinement.plan import plan_helper
from supervisor.config.models import embedded as catalog
from supervisor.config.settings import Settings, WorkerLimits
from supervisor.features.embedded import process
from supervisor.features.embedded.server import ServerSpec
from supervisor.gateway.on_demand import Helper

# Gigabytes of weights may have to come from an SD card.
_LOAD_SECONDS = 600


def model_helper(model_id: str, settings: Settings, key: str) -> Helper:
    config = settings.config.clawherd.embedded
    weights = catalog.weights_file(model_id, config, settings.paths)
    model = catalog.tuned(model_id, config)
    # The smallest models loop without a penalty for repeating, but a tool call must repeat names exactly.
    penalty = 1 if model.tools else 1.1
    server = ServerSpec(str(weights), model.context_tokens, config.threads or machine.cores(), penalty, key)
    readable = weights.parent if catalog.FIRST_PART in weights.name else weights
    return Helper(
        process.__name__,
        process.LoadModel(server),
        plan_helper(settings.helper_confinement, f"embedded-{model_id}", readable=[str(readable)]),
        idle_seconds=math.inf,  # Ending it would lose the prompt that it has read, which takes minutes on a processor.
        start_seconds=_LOAD_SECONDS,
        limits=WorkerLimits(memory_bytes=None),  # The weights and the context fix how much memory it takes.
    )
