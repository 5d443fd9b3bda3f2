"""Text to speech, in its helper."""

import io
from functools import cache

import av
import trio
from piper import PiperVoice, SynthesisConfig

from agentproc.protocol.frames import CallFailed
from supervisor.features.media.requests import Speak

_OPUS_RATE = 48_000
_BITS_PER_SECOND = 32_000
_PAUSE_SECONDS = 0.2


def speak(request: Speak) -> bytes:
    """Mono Ogg Opus, which every network takes as a voice note."""
    voice, encoded = _voice(request.voice), io.BytesIO()
    manner = SynthesisConfig(length_scale=voice.config.length_scale / request.speed)
    with av.open(encoded, "w", format="ogg") as file:
        stream = file.add_stream("libopus", rate=_OPUS_RATE, layout="mono", bit_rate=_BITS_PER_SECOND)
        is_silent = True
        for sentence in voice.synthesize(request.text, manner):
            trio.from_thread.check_cancelled()
            samples = sentence.audio_int16_bytes + bytes(2 * int(_PAUSE_SECONDS * sentence.sample_rate))
            frame = av.AudioFrame("s16", "mono", len(samples) // 2)
            frame.planes[0].update(samples)
            frame.sample_rate = sentence.sample_rate
            file.mux(stream.encode(frame))
            is_silent = False
        if is_silent:
            raise CallFailed("the text has no words to speak")
        file.mux(stream.encode(None))
    return encoded.getvalue()


@cache
def _voice(path: str) -> PiperVoice:
    try:
        return PiperVoice.load(path)
    except Exception as error:  # ONNX Runtime's errors have no base of their own.
        raise CallFailed(f"the Piper voice {path} cannot be loaded: {error}") from None
