"""The broker: agents have no keys, so every model call comes through here."""

from collections.abc import Awaitable, Callable
from functools import cached_property, partial

import httpx2
import msgspec

from agentproc.protocol.frames import CallFailed
from agentproc.protocol.link import Handlers, Items
from agentproc.protocol.models import ModelCall, ModelRefusal, ModelSpec
from agentproc.protocol.version import VERSION
from supervisor.broker.relay import new_client, relay
from supervisor.config.settings import ProviderSettings
from supervisor.gateway.feature import Feature

_top_level = msgspec.json.Decoder(dict[str, msgspec.Raw])


class Broker(Feature):
    @cached_property
    def local_clients(self) -> dict[str, Callable[[ModelSpec], Awaitable[httpx2.AsyncClient]]]:
        """By provider id: for providers that we run ourselves, starts the server and gives the way to it."""
        return {}

    @cached_property
    def _client(self) -> httpx2.AsyncClient:
        return new_client()

    def serve_agent(self, agent_id: str, handlers: Handlers) -> None:
        handlers.add_streaming(ModelCall, partial(self._call_model, agent_id))

    async def _call_model(self, agent_id: str, call: ModelCall, items: Items[bytes]) -> ModelRefusal | None:
        run = self.gateway.turns.find_run(agent_id, call.run_id)
        if not (model := run.models.get(call.model_ref)):
            raise CallFailed(f"this run may not use the model {call.model_ref[:80]}", "denied")
        _check_body_names(model, call.body)
        if not (provider := self.gateway.settings.providers.get(model.provider)):
            raise CallFailed(f"provider {model.provider} is not configured; add it to models.providers", "unavailable")
        if provider.unusable:
            raise CallFailed(provider.unusable, "unavailable")
        local = self.local_clients.get(provider.id)
        client = await local(model) if local else self._client
        return await relay(client, _request(provider, call.body), provider.silence_seconds, items)


def _check_body_names(model: ModelSpec, body: bytes) -> None:
    """The body names the model too. Go servers match keys in any case, and OpenRouter also reads `models`."""
    try:
        fields = _top_level.decode(body).items()
        named = [msgspec.json.decode(value) for key, value in fields if key.casefold() in ("model", "models")]
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        raise CallFailed("the request to the model is not a JSON object", "denied") from None
    if named != [model.id]:
        raise CallFailed(f"the request does not ask for {model.ref}", "denied")


def _request(provider: ProviderSettings, body: bytes) -> httpx2.Request:
    headers = {"content-type": "application/json", "user-agent": f"clawherd/{VERSION}"}
    if provider.api_key:
        headers["authorization"] = f"Bearer {provider.api_key}"
    headers |= {name.lower(): value for name, value in provider.headers.items()}
    return httpx2.Request("POST", f"{provider.base_url.rstrip('/')}/chat/completions", headers=headers, content=body)


FEATURE = Broker
