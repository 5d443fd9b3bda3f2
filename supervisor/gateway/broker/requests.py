"""Where a model is called, and how the key goes with the call."""

import re
from urllib.parse import quote

import msgspec

from agentproc.protocol.frames import CallFailed
from agentproc.protocol.models import ModelSpec
from agentproc.protocol.version import VERSION
from supervisor.config.schema.models import ModelConfig
from supervisor.config.settings import Credential, ProviderSettings
from supervisor.gateway.broker.client import Outgoing

_GOOGLE = "google-generative-ai"
_ANTHROPIC = "anthropic-messages"
_KEY_HEADERS = {_ANTHROPIC: "x-api-key", _GOOGLE: "x-goog-api-key"}

_top_level = msgspec.json.Decoder(dict[str, msgspec.Raw])


def check_body_names(model: ModelSpec, body: bytes) -> None:
    """The body may name no other model. Go servers match keys in any case, and OpenRouter also reads `models`."""
    try:
        fields = _top_level.decode(body).items()
        named = [msgspec.json.decode(value) for key, value in fields if key.casefold() in ("model", "models")]
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        raise CallFailed("the request to the model is not a JSON object", "denied") from None
    if named != ([] if model.api == _GOOGLE else [model.id]):
        raise CallFailed(f"the request does not ask for {model.ref}", "denied")


def inference_request(provider: ProviderSettings, model: ModelSpec, key: Credential, body: bytes) -> Outgoing:
    entry = next((entry for entry in provider.config.models if entry.id == model.id), ModelConfig(id=model.id))
    url = _url((entry.base_url or provider.base_url).strip(), model)
    return Outgoing("POST", url, headers_for(provider, model, key, entry.headers), body)


def headers_for(provider: ProviderSettings, model: ModelSpec, key: Credential, own: dict[str, str]) -> dict[str, str]:
    headers = {"content-type": "application/json", "user-agent": f"clawherd/{VERSION}"}
    if model.api == _ANTHROPIC:
        # Anthropic keeps each version as it was. The next one has no `temperature`.
        headers["anthropic-version"] = "2023-06-01"
    written = (*_authorization(provider, model, key).items(), *provider.headers.items(), *own.items())
    return headers | {name.lower(): value for name, value in written}


def _authorization(provider: ProviderSettings, model: ModelSpec, key: Credential) -> dict[str, str]:
    auth = provider.config.request.auth
    if auth.mode == "header":
        return {auth.header_name or "authorization": auth.prefix + (auth.value or key.key)}
    if not (secret := auth.token or key.key):
        return {}
    bearer = key.bearer or provider.config.auth_header or auth.mode == "authorization-bearer"
    if model.api in _KEY_HEADERS and not bearer:
        return {_KEY_HEADERS[model.api]: secret}
    return {"authorization": f"Bearer {secret}"}


def _url(base_url: str, model: ModelSpec) -> str:
    base, _, query = base_url.partition("?")
    base = re.sub(r"/(?:chat/completions|responses|v1/messages|api/chat)$", "", base.rstrip("/"))  # pasted whole
    if model.api == _GOOGLE:
        version = "" if base.count("/") > 2 else "/v1beta"
        path = f"{base}{version}/models/{quote(model.id.removeprefix('models/'), safe='')}:streamGenerateContent"
        query = f"{query}&alt=sse".lstrip("&")
    elif model.api == _ANTHROPIC:
        path = f"{base.removesuffix('/v1')}/v1/messages"
    elif model.api == "ollama":
        path = f"{base.removesuffix('/v1')}/api/chat"
    else:
        path = f"{base}/responses" if model.api == "openai-responses" else f"{base}/chat/completions"
    return f"{path}?{query}" if query else path
