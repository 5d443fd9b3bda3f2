"""What the supervisor asks of the media helpers."""

from typing import Literal

import msgspec

from agentproc.protocol.frames import Request
from agentproc.protocol.messages import Image


class Source(msgspec.Struct, frozen=True):
    kind: Literal["whisper", "piper"]
    origin: str  # an absolute path, or a name on Hugging Face
    path: str  # of the model as it is loaded, which exists only once it is whole


class StartMedia(Request[None, None]):
    pass


class Obtain(Request[None, None]):
    source: Source


class Transcribe(Request[None, str]):
    model: str
    data: bytes
    language: str | None
    prompt: str | None


class Speak(Request[None, bytes]):
    voice: str
    text: str
    speed: float


class OpenPicture(Request[None, Image]):
    data: bytes


class Document(msgspec.Struct):
    text: str
    page_count: int
    scans: dict[int, Image]  # by number: pages that are a picture with no text
    scans_left: list[int]  # past the most that one call shows


class OpenPdf(Request[None, Document]):
    data: bytes
    pages: list[int]  # counted from 1
    password: str | None
    max_chars: int
