"""One embedded model's process, and the way to it."""

import math
from collections.abc import Awaitable, Callable

import httpx2

from supervisor.broker.relay import new_client
from supervisor.config.settings import Settings, WorkerLimits
from supervisor.confinement.plan import plan_helper
from supervisor.embedded import catalog, machine, process
from supervisor.embedded.server import ServerSpec
from supervisor.processes.on_demand import Helper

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


def model_client(find_server: Callable[[], Awaitable[str]], key: str) -> httpx2.AsyncClient:
    return new_client(_ToServer(find_server, key))


class _ToServer(httpx2.AsyncHTTPTransport):
    """Asks the process for its port each time, since a restart changes it and another program may then have it."""

    def __init__(self, find_server: Callable[[], Awaitable[str]], key: str) -> None:
        super().__init__(verify=False, limits=httpx2.Limits(max_keepalive_connections=0))  # no TLS, so load no roots
        self._find_server = find_server
        self._key = key

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        request.url = httpx2.URL(await self._find_server()).join(request.url.path)
        request.headers["authorization"] = f"Bearer {self._key}"
        return await super().handle_async_request(request)
