"""Files that an agent has the media helper open, since their parsers are large and a stranger may have made them."""

from agentproc.protocol.frames import Request
from agentproc.protocol.messages import Image

MAX_DOCUMENT_BYTES = 48 << 20  # It travels in one frame.


class ExtractText(Request[None, str]):
    """The text of an office document or an email, as Markdown."""

    run_id: str
    data: bytes
    is_email: bool


class ConvertPhoto(Request[None, Image]):
    """A HEIC photo as an upright JPEG."""

    run_id: str
    data: bytes
