"""`tools.media` and `messages.tts`."""

from typing import Literal

from supervisor.config.schema.base import Positive, PositiveNumber, Secret, Section
from supervisor.config.schema.session import SendPolicy


class _Transcription(Section, frozen=True):
    """What `tools.media.audio` sets for all of its models, and each for itself."""

    IGNORED = "providerOptions deepgram request "

    max_bytes: Positive | None = None
    max_chars: Positive | None = None
    timeout_seconds: PositiveNumber | None = None
    language: str | None = None
    prompt: str | None = None
    base_url: str | None = None
    headers: dict[str, Secret] | None = None


class AudioModel(_Transcription, frozen=True):
    IGNORED = _Transcription.IGNORED + "type command args capabilities profile preferredProfile"

    provider: str | None = None
    model: str | None = None


class AudioConfig(_Transcription, frozen=True):
    IGNORED = _Transcription.IGNORED + "attachments"

    enabled: bool = True
    scope: SendPolicy = SendPolicy()
    models: tuple[AudioModel, ...] = ()
    echo_transcript: bool = False
    echo_format: str = '📝 "{transcript}"'


class MediaConfig(Section, frozen=True):
    IGNORED = "models concurrency asyncCompletion image video"

    audio: AudioConfig = AudioConfig()


class VoiceConfig(Section, frozen=True):
    IGNORED = """responseFormat extraBody speakerVoiceId voiceId modelId voiceSettings applyTextNormalization
        languageCode seed enabled lang outputFormat rate pitch volume command args timeoutMs"""
    RENAMED = {"voice": "speakerVoice"}

    api_key: Secret | None = None
    base_url: str | None = None
    model: str | None = None
    speaker_voice: str | None = None
    speed: PositiveNumber | None = None
    instructions: str | None = None


class TtsConfig(Section, frozen=True):
    IGNORED = "enabled mode persona personas summaryModel modelOverrides prefsPath"

    auto: Literal["off", "always", "inbound", "tagged"] = "off"
    provider: str | None = None
    providers: dict[str, VoiceConfig] = {}
    max_text_length: Positive = 4096
    timeout_ms: Positive | None = None
