"""Pictures that a helper hands to a model."""

import base64
import io

from agentproc.protocol.messages import Image
from agentproc.shared.file_kinds import is_heif

# Providers refuse more than 2,000 pixels a side once a conversation holds many pictures.
_MAX_PIXELS = 2000


def picture_block(data: bytes) -> Image:
    """Always encoded anew: a damaged picture in a transcript would make the provider refuse every later request."""
    from PIL import Image as Pillow
    from PIL import ImageOps

    formats: tuple[str, ...] = ("PNG", "JPEG", "GIF", "WEBP")
    if is_heif(data):
        import pillow_heif

        pillow_heif.register_heif_opener()
        formats = ("HEIF",)
    opened = Pillow.open(io.BytesIO(data), formats=formats)
    opened.draft(None, (_MAX_PIXELS, _MAX_PIXELS))
    picture = ImageOps.exif_transpose(opened).convert("RGBA")
    picture.thumbnail((_MAX_PIXELS, _MAX_PIXELS))
    on_white = Pillow.alpha_composite(Pillow.new("RGBA", picture.size, "white"), picture)
    on_white.convert("RGB").save(encoded := io.BytesIO(), "JPEG", quality=85)
    return Image(base64.b64encode(encoded.getvalue()).decode(), "image/jpeg")
