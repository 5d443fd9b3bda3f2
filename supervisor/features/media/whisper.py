"""Speech to text, in its helper."""

import io
from functools import cache
from typing import Any

import av
import numpy
import trio
from faster_whisper import WhisperModel

from agentproc.protocol.frames import CallFailed
from supervisor.base.machine import cores
from supervisor.features.media.requests import Transcribe

MAX_MINUTES = 20
_RATE = 16_000
# FFmpeg also knows playlists, which would have it open files and addresses.
_FORMATS = "ogg,mp3,mov,aac,wav,flac,matroska,amr,caf,aiff"
# A tag need not be UTF-8. PyAV 19, which Python 3.11 cannot have, knows that, and has dropped the option.
_LENIENT_TAGS: dict[str, Any] = {"metadata_errors": "ignore"} if int(av.__version__.partition(".")[0]) < 19 else {}


def transcribe(request: Transcribe) -> str:
    samples, model = decode(request.data), _model(request.model)
    language = request.language and request.language.replace("_", "-").partition("-")[0].lower()
    if language and language not in model.supported_languages:
        raise CallFailed(f"the Whisper model does not know the language {language!r} (tools.media.audio.language)")
    # Whisper makes up words for silence, and repeats itself when it is shown its own text.
    segments, _ = model.transcribe(
        samples, language=language, initial_prompt=request.prompt, vad_filter=True, condition_on_previous_text=False
    )
    text = ""
    for segment in segments:
        trio.from_thread.check_cancelled()
        text += segment.text
    return text


def decode(data: bytes) -> Any:
    """Mono samples. The library's own decoder has no bound, and a small file can hold hours."""
    resampler, samples = av.AudioResampler("s16", "mono", _RATE), bytearray()
    try:
        with av.open(io.BytesIO(data), "r", options={"format_whitelist": _FORMATS}, **_LENIENT_TAGS) as file:
            for frame in file.decode(audio=0):
                samples += b"".join(each.to_ndarray().tobytes() for each in resampler.resample(frame))
                if len(samples) > MAX_MINUTES * 60 * _RATE * 2:
                    raise CallFailed(f"it is longer than {MAX_MINUTES} minutes")
    except (av.FFmpegError, IndexError, ValueError):
        raise CallFailed("it is damaged, or not in a known audio format") from None
    return numpy.frombuffer(samples, numpy.int16).astype(numpy.float32) / 32768


@cache
def _model(folder: str) -> Any:
    try:
        return WhisperModel(folder, device="cpu", compute_type="int8", cpu_threads=cores())
    except (RuntimeError, ValueError) as error:
        raise CallFailed(f"the Whisper model in {folder} cannot be loaded: {error}") from None
