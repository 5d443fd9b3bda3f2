"""Pictures, made small enough for any provider."""

import base64
import io
import re

from agentproc.protocol.frames import CallFailed
from agentproc.protocol.messages import Image, Text
from agentproc.protocol.tools import ToolResult

MAX_FILE_BYTES = 50 * 1024 * 1024
MAX_DECODED_PIXELS = 64_000_000
# Anthropic's limit, the lowest, is 5 MiB after base64.
MAX_SENT_BYTES = 3 * 1024 * 1024

_SIGNATURE = re.compile(rb"\x89PNG\r\n|\xff\xd8\xff|GIF8[79]a|RIFF....WEBP|BM....\0\0\0\0|II\*\0|MM\0\*", re.DOTALL)
_READABLE = ("PNG", "JPEG", "GIF", "WEBP", "BMP", "TIFF")
_ORIENTATION = 0x0112


def is_image(start: bytes) -> bool:
    return bool(_SIGNATURE.match(start))


def view(data: bytes, path: str, max_pixels: int) -> ToolResult:
    try:
        image, size = fit(data, max_pixels)
    except Exception as error:  # Pillow's decoders raise many kinds.
        raise CallFailed(f"{path} cannot be shown as an image: {error}") from None
    return ToolResult([Text(f"Image {path}, {size[0]}x{size[1]}"), image])


def fit(data: bytes, max_pixels: int) -> tuple[Image, tuple[int, int]]:
    """An upright PNG or JPEG within the limits, and the original's size.

    It is always decoded: a damaged image in a transcript would make the provider refuse every later request.
    """
    from PIL import Image as Pillow
    from PIL import ImageOps, UnidentifiedImageError

    try:
        original = Pillow.open(io.BytesIO(data), formats=_READABLE)
    except UnidentifiedImageError:
        raise ValueError("it is damaged") from None
    size = original.size
    original.draft(None, (max_pixels, max_pixels))
    if original.width * original.height > MAX_DECODED_PIXELS:
        raise ValueError(f"it has more than {MAX_DECODED_PIXELS:,} pixels")
    original.load()
    upright = original.getexif().get(_ORIENTATION, 1) == 1
    small_enough = max(size) <= max_pixels and len(data) <= MAX_SENT_BYTES
    if original.format in ("PNG", "JPEG") and upright and small_enough:
        return _block(data, original.format), size

    kind = "PNG" if original.format in ("PNG", "GIF") or original.has_transparency_data else "JPEG"
    picture = ImageOps.exif_transpose(original)
    if picture.mode.startswith("I;16"):  # `convert` would clip a scanner's 16 bits of grey, and leave a white page.
        picture = picture.convert("I").point(lambda level: level / 256)
    picture = picture.convert("RGBA" if original.has_transparency_data else "RGB")
    while True:
        picture.thumbnail((max_pixels, max_pixels))
        picture.save(encoded := io.BytesIO(), kind, quality=85)
        if encoded.tell() <= MAX_SENT_BYTES:
            return _block(encoded.getvalue(), kind), size
        max_pixels = max(picture.size) * 3 // 4


def _block(data: bytes, kind: str) -> Image:
    return Image(base64.b64encode(data).decode(), f"image/{kind.lower()}")
