"""A WhatsApp message in our terms."""

import mimetypes
import re
import time
from collections.abc import Awaitable, Callable, Iterator
from typing import Any

from neonize import events
from neonize.proto.Neonize_pb2 import JID
from neonize.proto.waE2E.WAWebProtobufsE2E_pb2 import ContextInfo, Message
from neonize.utils.jid import Jid2String

from supervisor.channels.events import Chat, Incoming, Media, Person, Quote
from supervisor.channels.networks.whatsapp.ids import GROUPS, Login, person_id
from supervisor.channels.networks.whatsapp.network import WhatsAppConfig
from supervisor.routing import ids

_PEOPLE = ("s.whatsapp.net", "lid")
_CLOCK_SLACK_MS = 5000
_FILES = {
    "imageMessage": "photo",
    "videoMessage": "video",
    "ptvMessage": "video",
    "audioMessage": "audio",
    "documentMessage": "file",
}
_CARD_NUMBER = re.compile(r"^(?:\w+\.)?TEL[^:\n]*:(.+)", re.MULTILINE)


class Reader:
    """`phone_of` finds the number behind a LID. `is_ours` knows the ids of what we sent."""

    def __init__(
        self,
        login: Login,
        config: WhatsAppConfig,
        phone_of: Callable[[str], Awaitable[str | None]],
        is_ours: Callable[[str], bool],
    ) -> None:
        self.connected_ms = time.time() * 1000
        self._login = login
        self._me = {login.phone, login.lid}
        self._phone_of = phone_of
        self._is_ours = is_ours
        self._hears_self = config.self_chat_mode is not False
        # On somebody's own number, most of what arrives is meant for them and not for an agent.
        is_listed = ids.names_person(config.allow_from or (), "whatsapp", login.phone)
        self._is_personal = self._hears_self and (bool(config.self_chat_mode) or is_listed)
        self._pairs = not self._is_personal or config.dm_policy == "pairing"

    async def incoming(self, event: events.MessageEv) -> Incoming | None:
        """None for what is no message to us: a status, a reaction, an edit, the phone's chat with someone else."""
        info, source, context = event.Info, event.Info.MessageSource, context_of(event.Message)
        text, media = _text(event.Message), _media(event.Message)
        if event.IsEdit or not (text or media) or self._is_ours(info.ID) or not self._concerns_us(source):
            return None
        sender = await self._person(Jid2String(source.Sender), source.SenderAlt, info.Pushname)
        in_group = source.Chat.Server == GROUPS
        mentioned = {person_id(jid) for jid in context.mentionedJID}
        ours = set() if self._is_personal else mentioned & self._me
        for name in ours:
            text = re.sub(rf"^@{re.escape(name.lstrip('+').partition('@')[0])}\b[\s,:]*(?=[^\s,:])", "", text)
        return Incoming(
            id=info.ID,
            chat=Chat(Jid2String(source.Chat), "group") if in_group else Chat(sender.id, "direct"),
            sender=sender,
            # Someone else's words must not be taken for the sender's own command.
            text=f"[Forwarded]\n{text}" if context.isForwarded and text else text,
            sent_ms=info.Timestamp,
            mentions_me=bool(ours),
            mentions_others=bool(mentioned - ours),
            quote=await self._quote(context),
            media=media,
            backlog=info.Timestamp < self.connected_ms - _CLOCK_SLACK_MS or not self._pairs,
            in_album=event.Message.messageContextInfo.HasField("messageAssociation"),
        )

    def _concerns_us(self, source: Any) -> bool:
        if source.Chat.Server == GROUPS:
            return self._is_personal or not source.IsFromMe
        if source.IsFromMe:
            return self._hears_self and person_id(Jid2String(source.Chat)) in self._me
        return source.Chat.Server in _PEOPLE

    async def _person(self, jid: str, other: JID | None = None, name: str = "") -> Person:
        """By phone number wherever WhatsApp has told us it, so that a person is the same in every chat."""
        known = {person_id(jid), *([person_id(Jid2String(other))] if other and other.User else [])}
        is_self = bool(known & self._me)
        lid = next((each for each in known if each.endswith("@lid")), None)
        phone = self._login.phone if is_self else next((each for each in known if each.startswith("+")), None)
        phone = phone or (await self._phone_of(lid) if lid else None)
        others = (lid,) if lid and phone else ()
        return Person(phone or person_id(jid), name or None, phone=phone, other_ids=others, is_self=is_self)

    async def _quote(self, context: ContextInfo) -> Quote | None:
        if not context.stanzaID:
            return None
        quoted = context.quotedMessage
        sender = await self._person(context.participant) if context.participant else None
        text = _text(quoted) or "".join(f"[{media.name}]" for media in _media(quoted))
        from_me = self._is_ours(context.stanzaID) or bool(sender and sender.is_self and not self._is_personal)
        return Quote(context.stanzaID, sender, text, from_me)


def context_of(message: Message) -> ContextInfo:
    """Mentions, the quoted message and the chat's timer, which each kind of content carries for itself."""
    contents = (content for _, content in message.ListFields() if hasattr(content, "contextInfo"))
    return next((content.contextInfo for content in contents), ContextInfo())


def _text(message: Message) -> str:
    return "\n".join(filter(None, _lines(message)))


def _lines(message: Message) -> Iterator[str]:
    yield message.conversation or message.extendedTextMessage.text
    for field, content in message.ListFields():
        match field.name:
            case "imageMessage" | "videoMessage" | "documentMessage":
                yield content.caption
            case "locationMessage" | "liveLocationMessage":
                place = ", ".join(filter(None, (getattr(content, "name", ""), getattr(content, "address", ""))))
                yield f"[Location: {content.degreesLatitude}, {content.degreesLongitude}{place and f' ({place})'}]"
            case "contactMessage" | "contactsArrayMessage":
                for card in getattr(content, "contacts", [content]):
                    numbers = map(str.strip, _CARD_NUMBER.findall(card.vcard))
                    yield f"[Contact: {', '.join((card.displayName, *numbers))}]"
            case "stickerMessage":
                yield "[Sticker]"
            case "pollCreationMessage" | "pollCreationMessageV2" | "pollCreationMessageV3":
                yield f"[Poll: {content.name} ({', '.join(option.optionName for option in content.options)})]"


def _media(message: Message) -> tuple[Media, ...]:
    for field, stem in _FILES.items():
        if message.HasField(field):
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
