"""Makes a voice note of a provider's raw samples, in its helper. It needs no extra."""

import io

import soundfile

from supervisor.features.media.requests import EncodeVoiceNote


def encode(request: EncodeVoiceNote) -> bytes:
    """Mono Ogg Opus, which every network takes as a voice note."""
    encoded, second = io.BytesIO(), 2 * request.rate
    with soundfile.SoundFile(encoded, "w", request.rate, channels=1, format="OGG", subtype="OPUS") as file:
        for start in range(0, len(request.samples), second):  # libsndfile can overflow its stack on one long write.
            file.buffer_write(request.samples[start : start + second], dtype="int16")
    return encoded.getvalue()
