"""What the model gives `tts`, `image` and `pdf`. Each docstring is what it reads of the tool."""

from typing import Annotated

import msgspec
from msgspec import Meta

from agentproc.shared.tool_arguments import UNLISTED


class TtsArguments(msgspec.Struct):
    """Say plain text as a voice note in this chat, when asked to."""

    text: str


class ImageArguments(msgspec.Struct, rename="camel"):
    """Ask a vision model about pictures, by path or URL."""

    image: str = ""
    images: list[str] = []
    prompt: str = ""
    model: Annotated[str, Meta(extra=UNLISTED)] = ""
    max_bytes_mb: Annotated[float, Meta(ge=0, extra=UNLISTED)] = 0


class PdfArguments(msgspec.Struct, rename="camel"):
    """Read a PDF, by path or URL."""

    pdf: str = ""
    pages: Annotated[str, Meta(description="Like 1-3,7")] | int = ""
    prompt: str = ""
    password: str = ""
    pdfs: Annotated[list[str], Meta(extra=UNLISTED)] = []
    model: Annotated[str, Meta(extra=UNLISTED)] = ""
    max_bytes_mb: Annotated[float, Meta(ge=0, extra=UNLISTED)] = 0
