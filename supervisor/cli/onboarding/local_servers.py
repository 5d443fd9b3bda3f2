"""Finds an Ollama or llama.cpp server that already runs, at the address that its own variables give."""

from collections.abc import Mapping
from typing import Any, TypeVar

import httpx2
import msgspec

from supervisor.config.models.embedded import MIN_PARAMETERS_FOR_PROMPTED_TOOLS
from supervisor.config.models.ollama import ShowResponse, Tags

T = TypeVar("T")

_TIMEOUT = httpx2.Timeout(5, connect=1)


class LocalServer(msgspec.Struct, frozen=True):
    name: str
    provider: str
    base_url: str
    api: str
    model: str
    context_tokens: int
    native_tools: bool
    images: bool
    parameters: int | None

    @property
    def tools(self) -> bool:
        """Whether it can use them, if need be from the prompt."""
        return self.native_tools or not self.parameters or self.parameters >= MIN_PARAMETERS_FOR_PROMPTED_TOOLS

    def provider_config(self) -> dict[str, Any]:
        """Its entry under `models.providers`."""
        model: dict[str, Any] = {"id": self.model, "name": self.model, "contextWindow": self.context_tokens}
        if self.images:
            model["input"] = ["text", "image"]
        if not self.native_tools:
            model["compat"] = {"toolsInPrompt": True} if self.tools else {"supportsTools": False}
        return {"baseUrl": self.base_url, "api": self.api, "models": [model]}


class _Meta(msgspec.Struct):
    n_params: int | None = None


class _Listed(msgspec.Struct):
    id: str
    owned_by: str = ""
    meta: _Meta | None = None


class _Listing(msgspec.Struct):
    data: list[_Listed]


class _Generation(msgspec.Struct):
    n_ctx: int = 0


class _Props(msgspec.Struct):
    default_generation_settings: _Generation = msgspec.field(default_factory=_Generation)
    chat_template_caps: dict[str, bool] = {}
    modalities: dict[str, bool] = {}


def find_server(environ: Mapping[str, str]) -> LocalServer | None:
    """A local server's chat model, preferably one that calls tools."""
    llama_address = f"{environ.get('LLAMA_ARG_HOST', '')}:{environ.get('LLAMA_ARG_PORT') or 8080}"
    with httpx2.Client(timeout=_TIMEOUT, trust_env=False) as client:
        found = [
            *_ollama_models(client, server_url(environ.get("OLLAMA_HOST", ""), 11434)),
            *_llama_models(client, server_url(llama_address, 8080)),
        ]
    return max(found, key=lambda server: (server.native_tools, server.tools), default=None)


def server_url(address: str, default_port: int) -> str:
    """The URL that reaches a server told to listen at `address`, read as Ollama reads `OLLAMA_HOST`."""
    scheme, _, rest = address.strip().strip("\"'").rstrip("/").rpartition("://")
    place, slash, path = rest.partition("/")
    host, colon, port = place.rpartition(":")
    if not colon or not port.isdigit() or host.endswith(":"):
        host, port = place, "" if scheme else str(default_port)
    host = host.strip("[]")
    host = "127.0.0.1" if host in ("", "0.0.0.0", "::") else f"[{host}]" if ":" in host else host
    return f"{scheme or 'http'}://{host}{port and ':'}{port}{slash}{path}"


def _ollama_models(client: httpx2.Client, url: str) -> list[LocalServer]:
    found = []
    for tag in (_ask(client, f"{url}/api/tags", Tags) or Tags([])).models:
        if tag.remote_host:  # Ollama would relay the chat to a company
            continue
        shown = _ask(client, f"{url}/api/show", ShowResponse, {"model": tag.name}) or ShowResponse()
        if "completion" in shown.capabilities:
            context = shown.local_window
            tools, images = "tools" in shown.capabilities, "vision" in shown.capabilities
            size = shown.model_info.get("general.parameter_count")
            found.append(LocalServer("Ollama", "ollama", url, "ollama", tag.name, context, tools, images, size))
    return found


def _llama_models(client: httpx2.Client, url: str) -> list[LocalServer]:
    listing = _ask(client, f"{url}/v1/models", _Listing) or _Listing([])
    # Many other programs use this port.
    if not (models := [model for model in listing.data if model.owned_by == "llamacpp"]):
        return []
    props = _ask(client, f"{url}/props", _Props) or _Props()
    context = props.default_generation_settings.n_ctx or 4096
    tools, images = props.chat_template_caps.get("supports_tools", True), props.modalities.get("vision", False)
    name, size = models[0].id, (models[0].meta or _Meta()).n_params
    return [LocalServer("llama.cpp", "llamacpp", f"{url}/v1", "openai-completions", name, context, tools, images, size)]


def _ask(client: httpx2.Client, url: str, answer: type[T], body: object = None) -> T | None:
    try:
        response = client.request("GET" if body is None else "POST", url, json=body).raise_for_status()
        return msgspec.json.decode(response.content, type=answer)
    except (httpx2.HTTPError, httpx2.InvalidURL, msgspec.DecodeError):
        return None
