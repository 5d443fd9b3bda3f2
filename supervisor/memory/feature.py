"""Joins the gateway: searches of agents' notes, and the helper that runs a local embedding model."""

from typing import TYPE_CHECKING, Any

from agentproc.protocol.frames import CallFailed
from agentproc.protocol.link import Handlers
from supervisor.config.settings import Settings
from supervisor.confinement.plan import plan_helper
from supervisor.processes.on_demand import Helper, OnDemand

if TYPE_CHECKING:
    from supervisor.memory.librarian import Librarian


class Memory(OnDemand):
    _librarian: "Librarian | None" = None

    @property
    def librarian(self) -> "Librarian":
        if not self._librarian:
            from supervisor.memory.librarian import Librarian

            self._librarian = Librarian(self)
        return self._librarian

    def serve_control(self, handlers: Handlers) -> None:
        from supervisor.memory.requests import FindInMemory, UpdateMemoryIndex

        handlers.add(FindInMemory, lambda request: self.librarian.find(request))
        handlers.add(UpdateMemoryIndex, lambda request: self.librarian.update(request))

    def helper(self, name: str, settings: Settings) -> Helper:
        """Its name is `embeddings` and the model's path, so agents that use one model share its process."""
        from supervisor.embedded.weights import require_extra
        from supervisor.memory import local, process

        require_extra()
        model_path = name.partition(" ")[2]
        if reason := local.missing(model_path, settings.paths):
            raise CallFailed(reason, "unavailable")
        file = local.model_file(model_path, settings.paths)
        plan = plan_helper(settings.helper_confinement, f"embeddings-{file.stem}", readable=[str(file)])
        return Helper(process.__name__, process.LoadEmbedder(str(file)), plan)

    async def status(self) -> dict[str, Any]:
        failures = self._librarian.failures.items() if self._librarian else ()
        warnings = [f"agent {name} searches its memory by words alone: {why}" for name, why in failures]
        return await super().status() | {"warnings": warnings}


FEATURE = Memory
