"""Translates a Telegram message into an `Incoming`."""

import logging
import re
import time
from contextlib import suppress
from typing import Any

import msgspec

from supervisor.base.chat_events import UNREADABLE, Chat, Incoming, Media, Person, Quote
from supervisor.channels.networks.telegram.objects import Attachments, CallbackQuery, Message, MessageEntity, User

log = logging.getLogger("channel")

GENERAL_TOPIC = "1"
_COMMAND = re.compile(r"(/\w+)@(\w+)")
_CLOCK_SLACK = 5
# The attribute that holds each kind of file, and the name and type of one that gives none.
_FILES = {
    "voice": ("voice.ogg", "audio/ogg"),
    "audio": ("audio.mp3", "audio/mpeg"),
    "video": ("video.mp4", "video/mp4"),
    "video_note": ("video.mp4", "video/mp4"),
    "document": ("file", "application/octet-stream"),
}


def parse_message(given: Any) -> Message | None:
    """Skips malformed fields, and is None without an id and a chat. To fail would block later updates for a day."""
    with suppress(msgspec.ValidationError):
        return _convert(given)
    try:
        kept = {"message_id": given["message_id"], "chat": {"id": given["chat"]["id"]}}
        _convert(kept)
    except (KeyError, TypeError, msgspec.ValidationError):
        log.warning("a message without an id or a chat is skipped")
        return None
    for name, value in given.items():
        try:
            _convert(kept | {name: value})
            kept[name] = value
        except msgspec.ValidationError:
            log.warning("the %s of a message cannot be read", name[:40])
            kept.setdefault("caption", UNREADABLE)
    return _convert(kept)


def _convert(given: Any) -> Message:
    return msgspec.convert(given, Message, strict=False)


def incoming(message: Message, me: User, connected_at: float) -> Incoming | None:
    """None for what is no message to us: a service notice, or a command for another bot."""
    text, media = _text(message), _media(message)
    if not message.from_user or not (text or media):
        return None
    mentioned = _mentioned(message)
    ours = {str(me.id), me.handle.lower()}
    if me.username and re.search(rf"(?<!\w)@{me.username}\b", text, re.IGNORECASE | re.ASCII):
        mentioned |= ours  # Telegram marks no mention beyond a message's hundredth entity.
    text = re.sub(rf"^{re.escape(me.handle)}\b[\s,:]*(?=[^\s,:])", "", text, flags=re.IGNORECASE)
    if command := _COMMAND.match(text):
        if f"@{command[2].lower()}" not in ours:
            return None
        text, mentioned = command[1] + text[command.end() :], mentioned | ours
    return Incoming(
        id=str(message.message_id),
        chat=_chat(message),
        sender=_sender(message),
        text=text,
        sent_ms=message.date * 1000,
        mentions_me=bool(mentioned & ours),
        mentions_others=bool(mentioned - ours),
        quote=_quote(message, me),
        media=media,
        backlog=message.date < connected_at - _CLOCK_SLACK,
        stamp=f"{me.id}.{message.date}",  # Another bot, in the same account, counts from 1 again.
        in_album=bool(message.media_group_id),
    )


def button_press(given: Any) -> Incoming | None:
    """None for a callback query that is malformed, or of no button of ours."""
    try:
        query = msgspec.convert(given, CallbackQuery, strict=False)
    except msgspec.ValidationError:
        return None
    if not (query.data and query.data.startswith("/") and (message := parse_message(query.message))):
        return None
    sender, now = _person(query.from_user), round(time.time() * 1000)
    return Incoming(query.id, _chat(message), sender, query.data, now, mentions_me=True, is_message=False)


def edited(message: Message, me: User, connected_at: float) -> Incoming | None:
    """None unless the sender changed it. Each move of a live location is reported as an edit too."""
    if not message.edit_date or message.location or not (read := incoming(message, me, connected_at)):
        return None
    backlog = message.edit_date < connected_at - _CLOCK_SLACK
    return msgspec.structs.replace(
        read, is_edit=True, sent_ms=message.edit_date * 1000, backlog=backlog, in_album=False
    )


def _chat(message: Message) -> Chat:
    chat = message.chat
    # Outside topics, `message_thread_id` names a chain of replies, which is no chat of its own.
    topic = str(message.message_thread_id) if message.is_topic_message else None
    if chat.is_private:
        return Chat(str(chat.id), "direct", topic)
    if chat.is_forum and not topic:
        topic = GENERAL_TOPIC
    return Chat(str(chat.id), "group", topic, chat.title)


def _sender(message: Message) -> Person:
    if chat := message.sender_chat:  # `from` is then one stand-in for everybody who writes in a chat's name.
        return Person(str(chat.id), chat.title, chat.username)
    assert message.from_user
    return _person(message.from_user)


def _person(user: User) -> Person:
    return Person(str(user.id), user.full_name, user.username, is_bot=user.is_bot)


def _entities(message: Message, *types: str) -> list[tuple[MessageEntity, str]]:
    """The entities of these types, each with the text that it covers."""
    entities = message.entities if message.text else message.caption_entities
    utf16 = (message.text or message.caption or "").encode("utf-16-le", "replace")
    return [
        (entity, utf16[2 * entity.offset : 2 * (entity.offset + entity.length)].decode("utf-16-le", "replace"))
        for entity in entities or ()
        if entity.type in types
    ]


def _mentioned(message: Message) -> set[str]:
    found = _entities(message, "mention", "text_mention")
    return {str(entity.user.id) if entity.user else text.lower() for entity, text in found}


def _text(message: Message) -> str:
    lines = [message.text or message.caption or ""]
    lines += (f"[Link {text!r}: {entity.url}]" for entity, text in _entities(message, "text_link"))
    if place := message.location:
        venue = f" ({message.venue.title}, {message.venue.address})" if message.venue else ""
        lines.append(f"[Location: {place.latitude}, {place.longitude}{venue}]")
    if contact := message.contact:
        lines.append(f"[Contact: {contact.first_name} {contact.last_name or ''}, {contact.phone_number}]")
    if sticker := message.sticker:
        lines.append(f"[Sticker {sticker.emoji or ''}]")
    if poll := message.poll:
        lines.append(f"[Poll: {poll.question} ({', '.join(option.text for option in poll.options)})]")
    if checklist := message.checklist:
        tasks = (f"{task.text}{' (done)' if task.completion_date else ''}" for task in checklist.tasks)
        lines.append(f"[Checklist: {checklist.title} ({', '.join(tasks)})]")
    if dice := message.dice:
        lines.append(f"[Dice {dice.emoji}: {dice.value}]")
    if any(part is not None for part in (message.story, message.game, message.paid_media, message.rich_message)):
        lines.append(UNREADABLE)
    text = "\n".join(filter(None, lines))
    # Someone else's words, which must not be taken for the sender's own command.
    return f"[Forwarded]\n{text}".rstrip() if message.forward_origin is not None else text


def _media(message: Attachments) -> tuple[Media, ...]:
    if message.photo:
        largest = max(message.photo, key=lambda size: size.width * size.height)
        return (Media(largest.file_id.encode(), "photo.jpg", "image/jpeg", largest.file_size),)
    for kind, (name, mime_type) in _FILES.items():
        if file := getattr(message, kind):
            name, mime_type = file.file_name or name, file.mime_type or mime_type
            return (Media(file.file_id.encode(), name, mime_type, file.file_size, is_voice=kind == "voice"),)
    return ()


def _quote(message: Message, me: User) -> Quote | None:
    if elsewhere := message.external_reply:  # Of a message in another chat or topic, only the quoted part is told.
        return Quote(
            str(elsewhere.message_id), None, message.quote.text if message.quote else "", media=_media(elsewhere)
        )
    quoted = message.reply_to_message
    # Every message in a topic is a reply to the notice that opened it.
    if not quoted or quoted.forum_topic_created is not None or not quoted.from_user:
        return None
    text = message.quote.text if message.quote else _text(quoted)
    return Quote(str(quoted.message_id), _sender(quoted), text, quoted.from_user.id == me.id, _media(quoted))
