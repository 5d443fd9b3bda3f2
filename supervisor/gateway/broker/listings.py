"""Asks a provider's own server what its models can do, and stores the answer."""

import re
from contextlib import suppress
from datetime import date
from typing import Any, TypeVar

import msgspec

from agentproc.protocol.frames import CallFailed
from agentproc.protocol.models import ModelSpec, Price
from agentproc.shared.model_apis import APIS, COMPLETIONS
from agentproc.shared.threads import run_in_thread
from supervisor.config.models import facts
from supervisor.config.models.facts import CatalogHeader, ModelFacts
from supervisor.config.models.ollama import ShowResponse, Tags
from supervisor.config.paths import Paths
from supervisor.config.settings import Credential, ProviderSettings
from supervisor.gateway.broker.client import HttpClient, Outgoing
from supervisor.gateway.broker.relay import fetch_whole
from supervisor.gateway.broker.requests import headers_for

T = TypeVar("T")

# The others' makers are in the public catalogue.
LISTING_APIS = (COMPLETIONS, "ollama")

_SILENCE_SECONDS = 15
_MAX_BYTES = 16 << 20
_MAX_SHOWN = 100
# In the words of OpenRouter and Together, Groq, vLLM and SGLang, Mistral, and LiteLLM.
_WINDOW_FIELDS = ("context_length", "context_window", "max_model_len", "max_context_length", "max_input_tokens")


class _Listing(msgspec.Struct):
    data: list[dict[str, Any]]


class Server:
    """One provider's, reached with one key. `model` is any of its models, and gives the protocol."""

    def __init__(self, client: HttpClient, provider: ProviderSettings, model: ModelSpec, key: Credential) -> None:
        self._client = client
        self._provider = provider
        self._api = model.api
        self._headers = headers_for(provider, model, key, {})

    async def store_listing(self, paths: Paths) -> int:
        """Returns how many models it describes. Raises `CallFailed` or `OSError`, and then the old listing stays."""
        found = await (self._ollama_models() if self._api == "ollama" else self._models())
        models = {f"{self._provider.id}/{model}": each for model, each in found.items() if each != ModelFacts()}
        header = CatalogHeader(facts.listing_source(self._provider.base_url), str(date.today()))
        await run_in_thread(facts.store, facts.listing_file(paths, self._provider.id), header, models)
        return len(models)

    async def _models(self) -> dict[str, ModelFacts]:
        listing: Any = await self._ask("/models", _Listing | list[dict[str, Any]])  # type: ignore[arg-type]
        entries = listing if isinstance(listing, list) else listing.data  # Together sends the bare list.
        return {str(entry.get("id")): _described(entry) for entry in entries}

    async def _ollama_models(self) -> dict[str, ModelFacts]:
        found = {}
        for tag in (await self._ask("/api/tags", Tags)).models[:_MAX_SHOWN]:
            with suppress(CallFailed):  # One model's files may be damaged.
                shown = await self._ask("/api/show", ShowResponse, {"model": tag.name})
                is_remote = bool(tag.remote_host) or self._provider.id == "ollama-cloud"
                found[tag.name] = found[tag.name.removesuffix(":latest")] = ModelFacts(
                    shown.window if is_remote else shown.local_window,
                    images="vision" in shown.capabilities,
                    reasoning="thinking" in shown.capabilities,
                )
        return found

    async def _ask(self, path: str, answer: type[T], body: object = None) -> T:
        url = APIS[self._api].url(self._provider.base_url, path)
        content = b"" if body is None else msgspec.json.encode(body)
        request = Outgoing("POST" if content else "GET", url, self._headers, content)
        try:
            return msgspec.json.decode(
                await fetch_whole(self._client, request, _SILENCE_SECONDS, _MAX_BYTES), type=answer
            )
        except (ValueError, RecursionError) as error:
            raise CallFailed(f"{request.host} did not answer with a list of models: {error}") from None


def _described(entry: dict[str, Any]) -> ModelFacts:
    fields: dict[str, Any] = {"window": next(filter(None, map(entry.get, _WINDOW_FIELDS)), None)}
    match entry:
        case {"architecture": {"input_modalities": list() as inputs}}:  # OpenRouter, and those that follow it
            fields["images"] = "image" in inputs
        case {"capabilities": dict() as capabilities}:  # Mistral
            fields |= {"images": capabilities.get("vision"), "reasoning": capabilities.get("reasoning")}
        case {"meta": {"n_ctx": window}}:  # llama.cpp
            fields["window"] = window
    match entry:
        case {"top_provider": {"max_completion_tokens": limit}} | {"max_completion_tokens": limit}:
            fields["max_tokens"] = limit or None
    if isinstance(parameters := entry.get("supported_parameters"), list):
        fields["reasoning"] = "reasoning" in parameters or "reasoning_effort" in parameters
    try:
        return msgspec.convert(fields | {"price": _price(entry.get("pricing"))}, ModelFacts, strict=False)
    except (ValueError, TypeError):
        return ModelFacts()


def _price(pricing: object) -> Price | None:
    """Only OpenRouter's notation, of text in dollars a token, leaves no doubt of the unit. A router's price is -1."""
    match pricing:
        case {"prompt": str() as prompt, "completion": str() as completion, **more}:
            if all(re.fullmatch(r"0(\.00\d*)?", rate) for rate in (prompt, completion)):
                return facts.per_million(
                    prompt, completion, more.get("input_cache_read"), more.get("input_cache_write")
                )
    return None
