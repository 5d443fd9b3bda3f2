"""Where a provider of speech is reached. All of them are spoken to in OpenAI's protocol."""

from typing import NamedTuple

from agentproc.protocol.models import ModelSpec
from supervisor.base.errors import UserError
from supervisor.config.features.media import LOCAL, has_speech_extra, speaker
from supervisor.config.models.access import reach_provider
from supervisor.config.models.specs import provider_row
from supervisor.config.schema.media import AudioModel
from supervisor.config.settings import AgentSettings, Settings
from supervisor.gateway.broker.requests import headers_for

_USUAL_LISTENERS = {
    "openai": "gpt-4o-mini-transcribe",
    "groq": "whisper-large-v3-turbo",
    "mistral": "voxtral-mini-latest",
}
_USUAL_SPEAKERS = {"openai": "gpt-4o-mini-tts"}
_OTHER_PROTOCOLS = ("elevenlabs", "deepgram", "microsoft", "edge", "azure-speech", "minimax", "xai", "inworld")


class SpeechEndpoint(NamedTuple):
    base_url: str
    headers: dict[str, str]
    model: str


def listening_endpoint(settings: Settings, agent: AgentSettings, entry: AudioModel) -> SpeechEndpoint:
    name = entry.provider or ""
    model = ModelSpec(name, entry.model or _USUAL_LISTENERS.get(name, ""))
    found = _endpoint(settings, agent, model, entry.base_url, None)
    return found._replace(headers=found.headers | {key.lower(): value for key, value in (entry.headers or {}).items()})


def speaking_endpoint(settings: Settings, agent: AgentSettings) -> SpeechEndpoint:
    name, voice = speaker(settings.config)
    model = ModelSpec(name, voice.model or _USUAL_SPEAKERS.get(name, ""))
    return _endpoint(settings, agent, model, voice.base_url, voice.api_key)


def can_speak(settings: Settings, agent: AgentSettings) -> bool:
    if speaker(settings.config)[0] == LOCAL:
        return has_speech_extra()
    try:
        return bool(speaking_endpoint(settings, agent))
    except UserError:
        return False


def _endpoint(
    settings: Settings, agent: AgentSettings, model: ModelSpec, own_url: str | None, own_key: str | None
) -> SpeechEndpoint:
    """Raises `UserError` if the settings allow no call."""
    name = model.provider
    provider = settings.providers[name]
    elsewhere = own_url and own_url.rstrip("/") != provider.base_url
    api = provider.config.api or provider_row(name).api
    if name in _OTHER_PROTOCOLS or not (elsewhere or api.startswith("openai")):
        raise UserError(f'clawherd lacks the speech protocol of {name}; name "{LOCAL}", or a provider with OpenAI\'s')
    provider, key = reach_provider(settings, agent, model, own_url, own_key)
    if not model.id:
        raise UserError(f"name one of the speech models of {name} in `model`")
    headers = headers_for(provider, model, key, {})
    del headers["content-type"]
    return SpeechEndpoint(provider.base_url, headers, model.id)
