"""The text of office documents and emails, in their helper."""

import email
import email.policy
from email.message import MIMEPart

import anydoc

from agentproc.protocol.documents import ExtractText
from agentproc.protocol.frames import CallFailed

MAX_CHARS = 8_000_000
_HEADERS = ("From", "To", "Cc", "Date", "Subject")


def extract_text(request: ExtractText) -> str:
    text = _email_text(request.data) if request.is_email else _office_text(request.data)
    if len(text) > MAX_CHARS:
        return f"{text[:MAX_CHARS]}\n[The rest is left out: the text is over {MAX_CHARS:,} characters]"
    return text


def _office_text(data: bytes) -> str:
    try:
        return anydoc.to_markdown_bytes(data, ocr="reject")
    except anydoc.EncryptedError:
        raise CallFailed("it has a password; ask for a copy without one") from None
    except anydoc.UnsupportedError:
        raise CallFailed("it is an archive, or a document that is damaged or of an unknown kind") from None
    except anydoc.ResourceLimitError as error:
        raise CallFailed(f"it unpacks to too much ({error.limit})") from None
    except anydoc.ConvertError as error:
        raise CallFailed(f"it is damaged: {error}") from None


def _email_text(data: bytes) -> str:
    try:
        text = _message_text(email.message_from_bytes(data, policy=email.policy.default))
    except (LookupError, ValueError, RecursionError) as error:
        raise CallFailed(f"it is not a well-formed email: {error}") from None
    return text.encode(errors="replace").decode()


def _message_text(message: MIMEPart) -> str:
    """Its headers, its body, the names of its files, and the text of any email that it forwards."""
    lines = [*(f"{name}: {message[name]}" for name in _HEADERS if name in message), ""]
    body = message.get_body(("plain", "html"))
    if body is not None:
        lines.append(_body_text(body))
    return "\n".join([*lines, *_attached(message, body)])


def _attached(part: MIMEPart, body: object) -> list[str]:
    if part is body:
        return []
    if part.get_content_type() == "message/rfc822":
        return ["[Attached email]", _message_text(part.get_content())]
    if part.is_multipart():
        return [line for each in part.iter_parts() for line in _attached(each, body)]
    return [f"[Attached file: {name}]"] if (name := part.get_filename()) else []


def _body_text(body: MIMEPart) -> str:
    # With no charset named, the standard says ASCII, and programs mean UTF-8.
    if not body.get_content_charset():
        body.set_param("charset", "utf-8")
    text: str = body.get_content()
    if body.get_content_subtype() != "html":
        return text
    from markdownify import markdownify

    return markdownify(text, strip=["img"])
