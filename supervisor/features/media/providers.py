"""Speech by a provider. Recordings pass through as bytes, and are never decoded here. Callers set the deadline."""

import math
from typing import Any

import httpx2
import msgspec

from agentproc.protocol.frames import CallFailed
from agentproc.protocol.turns import Attachment
from supervisor.config.schema.media import AudioModel, VoiceConfig
from supervisor.features.media.endpoints import SpeechEndpoint
from supervisor.gateway.broker.client import HttpClient, Outgoing
from supervisor.gateway.broker.relay import fetch_whole

_MAX_ANSWER_BYTES = 32 << 20
# Providers go by the file's name, and chat networks give names such as `note.oga`, or none.
_SUFFIXES = {"mpeg": "mp3", "mp4": "m4a", "opus": "ogg", "wave": "wav"}


class _Transcript(msgspec.Struct):
    text: str


async def transcribe(client: HttpClient, endpoint: SpeechEndpoint, entry: AudioModel, recording: Attachment) -> str:
    kind = recording.mime_type.partition(";")[0].strip().lower().removeprefix("audio/").removeprefix("x-")
    kind = kind if kind.isascii() and kind.isalnum() else "ogg"
    file = (f"audio.{_SUFFIXES.get(kind, kind)}", recording.data, f"audio/{kind}")
    language_field = "languages[]" if endpoint.model.startswith("gpt-transcribe") else "language"
    fields = _given(model=endpoint.model, prompt=entry.prompt, **{language_field: entry.language})
    answer = await _post(client, endpoint, "transcriptions", data=fields, files={"file": file})
    try:
        return msgspec.json.decode(answer, type=_Transcript).text
    except (msgspec.DecodeError, UnicodeDecodeError):
        raise CallFailed(f"{entry.provider} did not answer with a transcript") from None


async def speak(client: HttpClient, endpoint: SpeechEndpoint, voice: VoiceConfig, text: str) -> bytes:
    body = _given(model=endpoint.model, input=text, speed=voice.speed, instructions=voice.instructions)
    body |= {"voice": voice.speaker_voice or "alloy", "response_format": "opus"}
    answer = await _post(client, endpoint, "speech", json=body)
    if not answer.startswith(b"OggS"):
        raise CallFailed("the provider in messages.tts did not answer with Ogg Opus, which a voice note must be")
    return answer


def _given(**fields: Any) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value}


async def _post(client: HttpClient, endpoint: SpeechEndpoint, path: str, **content: Any) -> bytes:
    try:
        request = httpx2.Request("POST", endpoint.url(f"/audio/{path}"), headers=endpoint.headers, **content)
    except (httpx2.InvalidURL, UnicodeError) as error:
        raise CallFailed(f"the provider's address or headers are not valid: {error}") from None
    outgoing = Outgoing("POST", str(request.url), dict(request.headers), request.read())
    return await fetch_whole(client, outgoing, math.inf, _MAX_ANSWER_BYTES)
