"""The local speech models: what a name in the config means, and where its files lie."""

import hashlib
import re
from pathlib import Path
from typing import Literal

import msgspec

from supervisor.base.errors import UserError
from supervisor.base.machine import memory_bytes
from supervisor.config.models.embedded import store
from supervisor.config.paths import Paths

DEFAULT_VOICE = "en_US-ljspeech-medium"
# Each with the memory that a machine should have for it. Larger ones keep a small CPU busy for minutes.
_LADDER = {"small": 3 << 30, "base": 1 << 30, "tiny": 0}
_VOICE = re.compile(r"(?P<locale>(?P<language>[a-z]+)_[A-Z]+)-(?P<name>\w+)-(?P<quality>\w+)")
_REPOSITORY = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?")
_PATH_STARTS = ("/", "~", ".")


class ModelSource(msgspec.Struct, frozen=True):
    kind: Literal["whisper", "piper"]
    origin: str  # an absolute path, or a name on Hugging Face
    path: str  # of the model as it is loaded, which exists only once it is whole


def speech_store(paths: Paths) -> Path:
    return store(paths) / "speech"


def whisper_sources(written: str | None, paths: Paths) -> list[ModelSource]:
    """The best first."""
    if not written:
        return [_whisper(size, paths) for size, needed in _LADDER.items() if needed <= memory_bytes()]
    if not written.startswith(_PATH_STARTS):
        return [_whisper(written, paths)]
    folder = paths.expand(written)
    is_converted = (folder / "model.bin").is_file()
    if not ((folder / "tokenizer.json").is_file() and (is_converted or (folder / "model.safetensors").is_file())):
        raise UserError(f"{folder} holds no Whisper model with its tokenizer.json; correct tools.media.audio.models")
    if is_converted:
        return [ModelSource("whisper", str(folder), str(folder))]
    name = f"{folder.name}-{hashlib.sha256(bytes(folder)).hexdigest()[:8]}"
    return [ModelSource("whisper", str(folder), str(speech_store(paths) / name))]


def voice_source(written: str | None, paths: Paths) -> ModelSource:
    written = written or DEFAULT_VOICE
    if found := _VOICE.fullmatch(written):
        origin = "{language}/{locale}/{name}/{quality}/".format_map(found.groupdict()) + f"{written}.onnx"
        return ModelSource("piper", origin, str(speech_store(paths) / written / f"{written}.onnx"))
    if (
        written.startswith(_PATH_STARTS)
        and Path(f"{(file := paths.expand(written))}.json").is_file()
        and file.is_file()
    ):
        return ModelSource("piper", str(file), str(file))
    raise UserError(
        f"messages.tts.providers.local.speakerVoice is neither a Piper voice, such as {DEFAULT_VOICE}, "
        "nor an .onnx file with its .onnx.json beside it"
    )


def _whisper(name: str, paths: Paths) -> ModelSource:
    if not _REPOSITORY.fullmatch(name):
        raise UserError(f"{name!r} in tools.media.audio.models is not a Whisper size, repository or folder")
    repository = name if "/" in name else f"openai/whisper-{name.removeprefix('whisper-')}"
    return ModelSource("whisper", repository, str(speech_store(paths) / repository.replace("/", "--")))
