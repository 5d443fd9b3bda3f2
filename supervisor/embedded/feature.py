"""Starts an embedded model when an agent first calls it, and stops it when the config has no more use for it."""

import secrets
from functools import cached_property, partial
from typing import TYPE_CHECKING

from agentproc.protocol.frames import CallFailed
from agentproc.protocol.models import ModelSpec
from supervisor.broker.feature import Broker
from supervisor.config.settings import Settings
from supervisor.embedded.catalog import OWN_FILE, PROVIDER, weights_file
from supervisor.errors import UserError
from supervisor.processes.on_demand import Helper, OnDemand
from supervisor.processes.program import Program

if TYPE_CHECKING:
    import httpx2


class EmbeddedModels(OnDemand):
    """Each helper is named by its model's reference."""

    async def run(self) -> None:
        self.gateway.feature(Broker).local_clients[PROVIDER] = self._client

    def helper(self, name: str, settings: Settings) -> Helper:
        from supervisor.embedded.host import model_helper

        return model_helper(_model_id(name), settings, self._key)

    def program(self, name: str, helper: Helper) -> Program:
        from supervisor.embedded.weights import require_extra

        try:
            require_extra()
        except UserError as error:
            raise CallFailed(str(error), "unavailable") from None
        settings = self.gateway.settings
        if not (weights := weights_file(_model_id(name), settings.config.clawherd.embedded, settings.paths)).is_file():
            remedy = (
                "correct clawherd.embedded.file" if _model_id(name) == OWN_FILE else "`clawherd start` downloads it"
            )
            raise CallFailed(f"the model {name} is not at {weights}; {remedy}", "unavailable")
        return super().program(name, helper)

    def is_outdated(self, name: str, old: Settings, new: Settings) -> bool:
        return name in _used(old) - _used(new) or super().is_outdated(name, old, new)

    @cached_property
    def _key(self) -> str:
        """Agents share the network, so a server takes only calls that carry this, which only the broker has."""
        return secrets.token_hex(24)

    @cached_property
    def _clients(self) -> dict[str, "httpx2.AsyncClient"]:
        return {}

    async def _client(self, model: ModelSpec) -> "httpx2.AsyncClient":
        from supervisor.embedded.host import model_client
        from supervisor.embedded.process import ServerUrl

        find_server = partial(self.call, model.ref, ServerUrl())
        await find_server()  # The time that loading takes must not count as the model's silence.
        if model.ref not in self._clients:
            self._clients[model.ref] = model_client(find_server, self._key)
        return self._clients[model.ref]


def _model_id(ref: str) -> str:
    return ref.removeprefix(f"{PROVIDER}/")


def _used(settings: Settings) -> set[str]:
    return {model.ref for agent in settings.agents.values() for model in agent.models}


FEATURE = EmbeddedModels
