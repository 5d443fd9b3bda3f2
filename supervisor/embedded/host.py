"""One embedded model's process, and the way to it."""

import secrets

import httpx2
import msgspec

from agentproc.protocol.confinement import ConfinementPlan
from supervisor.broker.relay import new_client
from supervisor.config.settings import Settings, WorkerLimits
from supervisor.confinement.plan import plan_helper
from supervisor.embedded import catalog, machine, process
from supervisor.embedded.server import ServerSpec
from supervisor.processes.program import ModuleProgram
from supervisor.processes.table import ProcessTable
from supervisor.processes.worker import Worker

# Gigabytes of weights may have to come from an SD card.
_LOAD_SECONDS = 600


class Terms(msgspec.Struct, frozen=True):
    """What a model's process is started with. When they change, it is replaced."""

    server: ServerSpec
    confinement: ConfinementPlan | None


def terms_for(model_id: str, settings: Settings) -> Terms:
    config = settings.config.clawherd.embedded
    weights = catalog.weights_file(model_id, config, settings.paths)
    model = catalog.tuned(model_id, config)
    # The smallest models loop without a penalty for repeating, but a tool call must repeat names exactly.
    penalty = 1 if model.tools else 1.1
    server = ServerSpec(str(weights), model.context_tokens, config.threads or machine.cores(), penalty)
    readable = weights.parent if catalog.FIRST_PART in weights.name else weights
    return Terms(server, plan_helper(settings.helper_confinement, f"embedded-{model_id}", readable=[str(readable)]))


class ModelHost:
    """Agents share the network, so the server takes only calls that carry a key, which only the broker has."""

    def __init__(self, model_id: str, terms: Terms, table: ProcessTable) -> None:
        self.terms = terms
        key = secrets.token_hex(24)
        greeting = process.LoadModel(msgspec.structs.replace(terms.server, key=key))
        program = ModuleProgram(process.__name__, greeting, confinement=terms.confinement)
        program.start_seconds = _LOAD_SECONDS
        # It needs no cap: the weights and the context fix how much memory it takes.
        self.worker = Worker(f"model {model_id}", program, WorkerLimits(memory_bytes=None), table)
        self.client = new_client(_ToServer(self.worker, key))


class _ToServer(httpx2.AsyncHTTPTransport):
    """Asks the process for its port each time, since a restart changes it and another program may then have it."""

    def __init__(self, worker: Worker, key: str) -> None:
        super().__init__(verify=False, limits=httpx2.Limits(max_keepalive_connections=0))  # no TLS, so load no roots
        self._worker = worker
        self._key = key

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        link = await self._worker.link()
        request.url = httpx2.URL(await link.call(process.ServerUrl())).join(request.url.path)
        request.headers["authorization"] = f"Bearer {self._key}"
        return await super().handle_async_request(request)
