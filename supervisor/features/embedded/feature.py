"""Starts an embedded model when an agent first calls it, and stops it when the config has no more use for it."""

import secrets
from functools import cached_property
from urllib.parse import urljoin, urlsplit

import msgspec

from agentproc.protocol.frames import CallFailed
from agentproc.protocol.models import ModelSpec
from supervisor.base.errors import UserError
from supervisor.config.models.embedded import OWN_FILE, PROVIDER, weights_file
from supervisor.config.settings import Settings
from supervisor.gateway.broker.client import Outgoing
from supervisor.gateway.broker.feature import Broker
from supervisor.gateway.feature import GatewayContext
from supervisor.gateway.on_demand import Helper, OnDemand
from supervisor.gateway.processes.program import Program


class _ChatRequest(msgspec.Struct):
    tools: list[msgspec.Raw] = []


class EmbeddedModels(OnDemand):
    """Each helper is named by its model's reference."""

    def __init__(self, gateway: GatewayContext, broker: Broker) -> None:
        super().__init__(gateway)
        broker.local_servers[PROVIDER] = self._readdress

    def helper(self, name: str, settings: Settings) -> Helper:
        from supervisor.features.embedded.host import model_helper

        return model_helper(_model_id(name), settings, self._key)

    def program(self, name: str, helper: Helper) -> Program:
        from supervisor.features.embedded.weights import require_extra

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

    async def _readdress(self, model: ModelSpec, request: Outgoing) -> Outgoing:
        """Asks the process for its port each time, since a restart changes it and another program may then have it."""
        from supervisor.features.embedded.process import ServerUrl

        with_tools = bool(msgspec.json.decode(request.body, type=_ChatRequest).tools)
        url = urljoin(await self.call(model.ref, ServerUrl(with_tools)), urlsplit(request.url).path)
        headers = request.headers | {"authorization": f"Bearer {self._key}", "connection": "close"}
        return request._replace(url=url, headers=headers)


def _model_id(ref: str) -> str:
    return ref.removeprefix(f"{PROVIDER}/")


def _used(settings: Settings) -> set[str]:
    return {model.ref for agent in settings.agents.values() for model in agent.models}
