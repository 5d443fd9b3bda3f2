"""A file as a WhatsApp message. The library's own builders need ffmpeg, and take a string for a path or a URL."""

import io
from typing import Any

from neonize.aioze.client import NewAClient
from neonize.proto.waE2E.WAWebProtobufsE2E_pb2 import ContextInfo, Message
from neonize.utils.enum import MediaType
from PIL import Image

from supervisor.base.chat_events import File

_MAX_PLAYABLE_BYTES = 16_000_000
_PREVIEW_PIXELS = (72, 72)


async def uploaded(client: NewAClient, file: File, context: ContextInfo) -> Message:
    field, media_type, details = _kind(file)
    upload = await client.upload(file.data, media_type)
    content = {
        "URL": upload.url,
        "directPath": upload.DirectPath,
        "mediaKey": upload.MediaKey,
        "fileEncSHA256": upload.FileEncSHA256,
        "fileSHA256": upload.FileSHA256,
        "fileLength": upload.FileLength,
        "mimetype": file.mime_type,
        "contextInfo": context,
    }
    return Message(**{field: content | details})


def _kind(file: File) -> tuple[str, MediaType, dict[str, Any]]:
    """What the app could not show or play goes as a document."""
    match file.mime_type if len(file.data) <= _MAX_PLAYABLE_BYTES else None:
        case "image/jpeg" | "image/png" if picture := _picture(file.data):
            return "imageMessage", MediaType.MediaImage, picture
        case "video/mp4":
            return "videoMessage", MediaType.MediaVideo, {}
        case "audio/ogg" if b"OpusHead" in file.data[:64]:
            return "audioMessage", MediaType.MediaAudio, {"mimetype": "audio/ogg; codecs=opus", "PTT": file.as_voice}
        case "audio/mpeg" | "audio/mp4" | "audio/aac":
            return "audioMessage", MediaType.MediaAudio, {}
    return "documentMessage", MediaType.MediaDocument, {"fileName": file.name, "title": file.name}


def _picture(data: bytes) -> dict[str, Any] | None:
    preview = io.BytesIO()
    try:
        with Image.open(io.BytesIO(data), formats=("JPEG", "PNG")) as image:
            width, height = image.size
            image.thumbnail(_PREVIEW_PIXELS)
            image.convert("RGB").save(preview, "JPEG")
    except (OSError, ValueError, Image.DecompressionBombError):
        return None
    return {"width": width, "height": height, "JPEGThumbnail": preview.getvalue()}
