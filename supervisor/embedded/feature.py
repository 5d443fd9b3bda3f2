"""Starts an embedded model when an agent first calls it, and stops it when the config has no more use for it."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from agentproc.protocol.frames import CallFailed
from agentproc.protocol.models import ModelSpec
from supervisor.broker.feature import Broker
from supervisor.config.settings import Settings
from supervisor.embedded.catalog import OWN_FILE, PROVIDER
from supervisor.errors import UserError
from supervisor.gateway.feature import Feature
from supervisor.processes.worker import State

if TYPE_CHECKING:
    import httpx2

    from supervisor.embedded.host import ModelHost


class EmbeddedModels(Feature):
    @cached_property
    def _hosts(self) -> dict[str, "ModelHost"]:
        return {}

    async def run(self) -> None:
        self.gateway.feature(Broker).local_clients[PROVIDER] = self._client

    def changes(self, new: Settings) -> list[str]:
        return [f"stop model {name}" for name in self._outdated(self.gateway.settings, new)]

    async def apply(self, old: Settings) -> None:
        for host in [self._hosts.pop(name) for name in self._outdated(old, self.gateway.settings)]:
            await host.worker.stop()

    async def drain(self) -> None:
        for host in list(self._hosts.values()):
            await host.worker.stop()

    async def status(self) -> dict[str, Any]:
        return {"helpers": [host.worker.status(f"{PROVIDER}/{name}") for name, host in self._hosts.items()]}

    async def _client(self, model: ModelSpec) -> "httpx2.AsyncClient":
        host = self._hosts.get(model.id) or self._start(model)
        if host.worker.state is State.BLOCKED:  # The owner may have mended its file since.
            host.worker.restart()
        await host.worker.link()
        return host.client

    def _start(self, model: ModelSpec) -> "ModelHost":
        from supervisor.embedded.host import ModelHost, terms_for
        from supervisor.embedded.weights import require_extra

        try:
            require_extra()
        except UserError as error:
            raise CallFailed(str(error), "unavailable") from None
        terms = terms_for(model.id, self.gateway.settings)
        if not Path(terms.server.weights).is_file():
            remedy = "correct clawherd.embedded.file" if model.id == OWN_FILE else "`clawherd start` downloads it"
            raise CallFailed(f"the model {model.ref} is not at {terms.server.weights}; {remedy}", "unavailable")
        self._hosts[model.id] = host = ModelHost(model.id, terms, self.gateway.processes)
        self.gateway.nursery.start_soon(host.worker.run)
        return host

    def _outdated(self, old: Settings, new: Settings) -> list[str]:
        if not self._hosts:
            return []
        from supervisor.embedded.host import terms_for

        dropped = _used(old) - _used(new)
        return [name for name, host in self._hosts.items() if name in dropped or host.terms != terms_for(name, new)]


def _used(settings: Settings) -> set[str]:
    return {model.id for agent in settings.agents.values() for model in agent.models if model.provider == PROVIDER}


FEATURE = EmbeddedModels
