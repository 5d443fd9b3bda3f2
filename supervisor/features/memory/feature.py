"""Joins the gateway: searches of agents' notes, and the helper that runs a local embedding model."""

from typing import TYPE_CHECKING, Any

from agentproc.protocol.frames import CallFailed
from agentproc.protocol.link import Handlers
from supervisor.config.confinement.plan import plan_helper
from supervisor.config.settings import Settings
from supervisor.gateway.broker.feature import Broker
from supervisor.gateway.feature import GatewayContext
from supervisor.gateway.on_demand import Helper, OnDemand

if TYPE_CHECKING:
    from supervisor.features.memory.search import MemorySearcher


class Memory(OnDemand):
    _searcher: "MemorySearcher | None" = None

    def __init__(self, gateway: GatewayContext, broker: Broker) -> None:
        super().__init__(gateway)
        self._broker = broker

    @property
    def searcher(self) -> "MemorySearcher":
        if not self._searcher:
            from supervisor.features.memory.search import MemorySearcher

            self._searcher = MemorySearcher(self, self._broker.client)
        return self._searcher

    def serve_control(self, handlers: Handlers) -> None:
        from supervisor.features.memory.requests import FindInMemory, UpdateMemoryIndex

        handlers.add(FindInMemory, lambda request: self.searcher.find(request))
        handlers.add(UpdateMemoryIndex, lambda request: self.searcher.update(request))

    def helper(self, name: str, settings: Settings) -> Helper:
        """Its name is `embeddings` and the model's path, so agents that use one model share its process."""
        from supervisor.features.embedded.weights import require_extra
        from supervisor.features.memory import local, process

        require_extra()
        model_path = name.partition(" ")[2]
        if reason := local.missing(model_path, settings.paths):
            raise CallFailed(reason, "unavailable")
        file = local.model_file(model_path, settings.paths)
        plan = plan_helper(settings.helper_confinement, f"embeddings-{file.stem}", readable=[str(file)])
        return Helper(process.__name__, process.LoadEmbedder(str(file)), plan)

    async def status(self) -> dict[str, Any]:
        failures = self._searcher.failures.items() if self._searcher else ()
        warnings = [f"agent {name} searches its memory by words alone: {why}" for name, why in failures]
        return await super().status() | {"warnings": warnings}
