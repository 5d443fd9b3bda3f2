"""Pictures and PDFs, in their helper."""

import base64
import io
from typing import Any

import pypdfium2
from PIL import Image as Pillow

from agentproc.protocol.frames import CallFailed
from agentproc.protocol.messages import Image
from supervisor.features.media.requests import OpenPdf, OpenPicture, PdfDocument
from supervisor.features.webtools.pdf import pdf_text
from supervisor.features.webtools.pictures import picture_block

MAX_SCANS = 8
_SCAN_PIXELS = 1600  # of the longer side
# A scanner's stamp or a page number is not the page's text.
_STRAY_CHARS = 50


def open_picture(request: OpenPicture) -> Image:
    try:
        return picture_block(request.data)
    except Pillow.DecompressionBombError:
        raise CallFailed("the picture has too many pixels") from None
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError):
        raise CallFailed("that is not a whole PNG, JPEG, GIF, WebP or HEIC picture") from None


def open_pdf(request: OpenPdf) -> PdfDocument:
    text = pdf_text(request.data, request.pages, request.max_chars, request.password)
    with pypdfium2.PdfDocument(request.data, request.password) as pdf:
        scanned = [number for number in request.pages if number <= len(pdf) and _is_scan(pdf[number - 1])]
        scans = {number: _picture_of(pdf[number - 1]) for number in scanned[:MAX_SCANS]}
        return PdfDocument(text, len(pdf), scans, scanned[MAX_SCANS:])


def _is_scan(page: Any) -> bool:
    return page.get_textpage().count_chars() < _STRAY_CHARS and any(
        page.get_objects(filter=[pypdfium2.raw.FPDF_PAGEOBJ_IMAGE])
    )


def _picture_of(page: Any) -> Image:
    page.render(scale=_SCAN_PIXELS / max(page.get_size())).to_pil().save(encoded := io.BytesIO(), "JPEG", quality=85)
    return Image(base64.b64encode(encoded.getvalue()).decode(), "image/jpeg")
