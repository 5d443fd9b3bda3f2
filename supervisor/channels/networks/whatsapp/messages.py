"""A WhatsApp message in our terms."""

import re
import time
from collections.abc import Awaitable, Callable
from typing import Any

from neonize import events
from neonize.proto.Neonize_pb2 import JID
from neonize.proto.waE2E.WAWebProtobufsE2E_pb2 import ContextInfo
from neonize.utils.jid import Jid2String

from supervisor.base.chat_events import Chat, Incoming, Person, Quote
from supervisor.channels.networks.whatsapp.contents import context_of, is_in_album, media_of, text_of, unwrapped
from supervisor.channels.networks.whatsapp.edits import Edits
from supervisor.channels.networks.whatsapp.ids import GROUPS, Login, person_id
from supervisor.channels.networks.whatsapp.network import WhatsAppConfig
from supervisor.config.routing import ids

_PEOPLE = ("s.whatsapp.net", "lid")
_CLOCK_SLACK_MS = 5000
_MENTION = re.compile(r"@([0-9]+)")
_MAX_NAMES_A_MESSAGE = 20


class WhatsAppReader:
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
        self._edits = Edits()
        self._me = {login.phone, login.lid}
        self._phone_of = phone_of
        self._is_ours = is_ours
        self._hears_self = config.self_chat_mode is not False
        # On somebody's own number, most of what arrives is meant for them and not for an agent.
        is_listed = ids.names_person(config.allow_from or (), "whatsapp", login.phone)
        self.is_personal = self._hears_self and (bool(config.self_chat_mode) or is_listed)
        self._pairs = not self.is_personal or config.dm_policy == "pairing"

    async def incoming(self, event: events.MessageEv) -> Incoming | None:
        """None for what is no message to us: a status, a reaction, the phone's chat with someone else."""
        info, source, edit = event.Info, event.Info.MessageSource, self._edits.read(event)
        message_id, wrapped = edit or (info.ID, event.Message)
        content = unwrapped(wrapped)
        # The edit of a caption names no file that could be fetched.
        text, media, context = text_of(content), () if edit else media_of(content), context_of(content)
        if not (text or media) or self._is_ours(message_id) or not self._concerns_us(source):
            return None
        sender = await self._person(Jid2String(source.Sender), source.SenderAlt, info.Pushname)
        in_group = source.Chat.Server == GROUPS
        mentioned = {person_id(jid) for jid in context.mentionedJID}
        ours = set() if self.is_personal else mentioned & self._me
        for name in ours:
            text = re.sub(rf"^@{re.escape(name.lstrip('+').partition('@')[0])}\b[\s,:]*(?=[^\s,:])", "", text)
        text = await self._with_numbers(text, context)
        return Incoming(
            id=message_id,
            chat=Chat(Jid2String(source.Chat), "group") if in_group else Chat(sender.id, "direct"),
            sender=sender,
            # Someone else's words must not be taken for the sender's own command.
            text=f"[Forwarded]\n{text}".rstrip() if context.isForwarded else text,
            sent_ms=info.Timestamp,
            mentions_me=bool(ours),
            mentions_others=bool(mentioned - ours),
            quote=await self._quote(context),
            media=media,
            backlog=info.Timestamp < self.connected_ms - _CLOCK_SLACK_MS or not self._pairs,
            in_album=is_in_album(event.Message),
            is_edit=edit is not None,
        )

    def _concerns_us(self, source: Any) -> bool:
        if source.Chat.Server == GROUPS:
            return self.is_personal or not source.IsFromMe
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
        quoted = unwrapped(context.quotedMessage)
        sender = await self._person(context.participant) if context.participant else None
        text = await self._with_numbers(text_of(quoted), context_of(quoted))
        from_me = self._is_ours(context.stanzaID) or bool(sender and sender.is_self and not self.is_personal)
        return Quote(context.stanzaID, sender, text, from_me, media_of(quoted))

    async def _with_numbers(self, text: str, context: ContextInfo) -> str:
        """In the text a mention is the digits of a LID, which look like a phone number and are nobody's."""
        jids = context.mentionedJID[:_MAX_NAMES_A_MESSAGE]
        names = {jid.partition("@")[0]: (await self._person(jid)).id for jid in jids}
        return _MENTION.sub(lambda found: f"@{names.get(found[1], found[1])}", text)
