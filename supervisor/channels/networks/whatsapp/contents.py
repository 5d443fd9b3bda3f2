"""The words and the file that each kind of WhatsApp message holds."""

import mimetypes
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from operator import attrgetter

from neonize.proto.waE2E.WAWebProtobufsE2E_pb2 import ContextInfo, Message, MessageAssociation

from supervisor.base.chat_events import UNREADABLE, Media

VIEW_ONCE = "[A view-once message, which WhatsApp shows only on a phone. It can be read if sent the ordinary way.]"
_FILES = {
    "imageMessage": "photo",
    "videoMessage": "video",
    "ptvMessage": "video",
    "audioMessage": "audio",
    "documentMessage": "file",
}
# whatsmeow takes off only some of these, and none from a quoted message.
_WRAPPERS = (
    "ephemeralMessage",
    "documentWithCaptionMessage",
    "groupMentionedMessage",
    "spoilerMessage",
    "botInvokeMessage",
    "botForwardedMessage",
    "lottieStickerMessage",
    "pollCreationMessageV4",
)
_SECOND_COPIES = (
    MessageAssociation.HD_IMAGE_DUAL_UPLOAD,
    MessageAssociation.HD_VIDEO_DUAL_UPLOAD,
    MessageAssociation.HEVC_VIDEO_DUAL_UPLOAD,
    MessageAssociation.MOTION_PHOTO,
)
# What businesses send, and people forward.
_BUSINESS_TEXTS = {
    "templateMessage": attrgetter("hydratedTemplate.hydratedContentText"),
    "interactiveMessage": attrgetter("body.text"),
    "buttonsMessage": attrgetter("contentText"),
    "listMessage": attrgetter("description"),
}
_CARD_NUMBER = re.compile(r"^(?:\w+\.)?TEL[^:\n]*:(.+)", re.MULTILINE)


def is_in_album(message: Message) -> bool:
    return bool(message.messageContextInfo.messageAssociation.associationType == MessageAssociation.MEDIA_ALBUM)


def unwrapped(message: Message) -> Message:
    """Empty for the sharper or moving copy of a picture, which follows it as a message of its own."""
    if message.messageContextInfo.messageAssociation.associationType in _SECOND_COPIES:
        return Message()
    for field, content in message.ListFields():
        if field.name in _WRAPPERS or (field.name == "associatedChildMessage" and is_in_album(message)):
            return unwrapped(content.message)
    return message


def context_of(message: Message) -> ContextInfo:
    """Mentions, the quoted message and the chat's timer, which each kind of content carries for itself."""
    contents = (content for _, content in message.ListFields() if hasattr(content, "contextInfo"))
    return next((content.contextInfo for content in contents), ContextInfo())


def text_of(message: Message) -> str:
    return "\n".join(filter(None, _lines(message)))


def media_of(message: Message) -> tuple[Media, ...]:
    for field, stem in _FILES.items():
        if message.HasField(field) and not _is_view_once(message):
            # The library downloads a round video only as an ordinary one.
            ref = Message(**{(kind := field.replace("ptv", "video")): getattr(message, field)})
            file = getattr(ref, kind)
            # The sender chooses `URL`. Without it the file is fetched by its path, from WhatsApp's own hosts.
            for unwanted in ("URL", "contextInfo"):
                file.ClearField(unwanted)
            mime_type = file.mimetype.partition(";")[0].strip() or "application/octet-stream"
            extension = ".ogg" if mime_type == "audio/ogg" else mimetypes.guess_extension(mime_type) or ""
            name = getattr(file, "fileName", "") or stem + extension
            return (Media(ref.SerializeToString(), name, mime_type, file.fileLength, getattr(file, "PTT", False)),)
    return ()


def _is_view_once(message: Message) -> bool:
    """A reply to one can hold the key to its file, which its sender did not mean to be kept."""
    return any(
        field.name.startswith("viewOnce") or (field.name in _FILES and getattr(content, "viewOnce", False))
        for field, content in message.ListFields()
    )


def _lines(message: Message) -> Iterator[str]:
    yield VIEW_ONCE if _is_view_once(message) else message.conversation or message.extendedTextMessage.text
    for field, content in message.ListFields():
        match field.name:
            case "imageMessage" | "videoMessage" | "documentMessage":
                yield content.caption
            case "locationMessage" | "liveLocationMessage":
                place = ", ".join(filter(None, (getattr(content, "name", ""), getattr(content, "address", ""))))
                yield f"[Location: {content.degreesLatitude}, {content.degreesLongitude}{place and f' ({place})'}]"
                yield getattr(content, "caption", "")
            case "contactMessage" | "contactsArrayMessage":
                for card in getattr(content, "contacts", [content]):
                    numbers = map(str.strip, _CARD_NUMBER.findall(card.vcard))
                    yield f"[Contact: {', '.join((card.displayName, *numbers))}]"
            case "stickerMessage":
                yield "[Sticker]"
            case "eventMessage":
                start = f"{datetime.fromtimestamp(content.startTime, UTC):%Y-%m-%d %H:%M} UTC"
                yield f"[Event: {', '.join(filter(None, (content.name, start, content.location.name)))}]"
                yield content.description
            case name if name.startswith("pollCreationMessage"):
                yield f"[Poll: {content.name} ({', '.join(option.optionName for option in content.options)})]"
            case name if name in _BUSINESS_TEXTS:
                yield _BUSINESS_TEXTS[name](content) or UNREADABLE
            case "groupInviteMessage" | "stickerPackMessage" | "productMessage" | "richResponseMessage":
                yield UNREADABLE
