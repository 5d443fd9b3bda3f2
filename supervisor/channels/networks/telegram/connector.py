"""Telegram's Bot API through python-telegram-bot, by long polling."""

import asyncio
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from typing import Any

from telegram import Bot, InputFile, Message, MessageEntity, ReactionTypeEmoji, ReplyParameters, User, error

from supervisor.base.chat_events import Address, File, Media, MessageRef, Posting
from supervisor.channels.connector import Account, Connector, EventSink, numeric_id
from supervisor.channels.errors import (
    AccountFailed,
    FormatRefused,
    NetworkError,
    OutcomeUnknown,
    Rejected,
    TooLarge,
    TryLater,
)
from supervisor.channels.networks.telegram.messages import GENERAL_TOPIC, incoming, parse_message, parse_user
from supervisor.channels.networks.telegram.network import TelegramConfig
from supervisor.channels.networks.telegram.transport import Transport
from supervisor.channels.networks.telegram.upgrades import Upgrades
from supervisor.channels.text.rich import Rich

_API_ROOT = "https://api.telegram.org"
_POLL_SECONDS = 50
_FULL_BATCH = 100
# After a quiet week the ids of updates start again at random, so an offset is not kept that long.
_OFFSET_SECONDS = 86_400
_UPLOAD_SECONDS = 240
_MAX_ENTITIES = 100  # Telegram drops the formatting beyond these
_ENTITY_TYPES = {"strike": "strikethrough", "link": "text_link", "quote": "blockquote"}
_FORMAT_REFUSAL = re.compile(r"entit|url", re.IGNORECASE)
_PHOTO_TYPES = ("image/jpeg", "image/png")
_VOICE_TYPES = ("audio/ogg", "audio/mpeg", "audio/mp4")


class _Bot(Bot):
    async def call(self, method: str, seconds: float | None = None, **parameters: Any) -> Any:
        """The result as JSON. The library's own methods fail on a result that lacks any field of its version."""
        return await self._post(method, parameters, read_timeout=seconds)


class TelegramConnector(Connector[TelegramConfig]):
    def __init__(self, account: Account[TelegramConfig]) -> None:
        super().__init__(account)
        config = self.config
        root = re.sub(r"/bot\d+:[\w-]+$", "", (config.api_root or _API_ROOT).rstrip("/"))
        self._seconds = config.timeout_seconds or 30
        # A server of one's own may issue other tokens.
        if not re.fullmatch(r"\d+:[\w-]+" if root == _API_ROOT else r"[\w:.-]+", config.bot_token or "", re.ASCII):
            raise AccountFailed("its botToken is not of the form 123456:ABC…; copy it from @BotFather")
        self._http = Transport(root, self._seconds, config.proxy)
        self._bot = _Bot(config.bot_token or "", f"{root}/bot", f"{root}/file/bot", self._http, self._http)
        # Telegram forgets an update only when a later one is asked for. Until then it delivers it again.
        self._offset: int | None = None
        self._heard_at = 0.0
        self._upgrades = Upgrades(account.folder)

    def classify(self, failure: Exception) -> NetworkError | None:
        if isinstance(failure, error.InvalidToken):
            if _is_not_found(failure):
                return TryLater("the Bot API was not found; check apiRoot")
            return AccountFailed("Telegram refuses its botToken; get a new one from @BotFather")
        if isinstance(failure, error.RetryAfter):
            pause = failure._retry_after  # The public property warns of a change of type.
            return TryLater("Telegram asks for a pause", pause / timedelta(seconds=1))
        if isinstance(failure, error.Conflict):
            if "webhook" in failure.message:
                return TryLater("a webhook is set for this bot", 5)
            return TryLater("another program is using this bot; stop it (a running OpenClaw, perhaps)", 5)
        if isinstance(failure, error.BadRequest):
            return (FormatRefused if _FORMAT_REFUSAL.search(failure.message) else Rejected)(failure.message)
        if isinstance(failure, error.Forbidden | error.ChatMigrated):
            return Rejected(failure.message)
        if isinstance(failure, error.TelegramError):
            if "(413)" in failure.message or "Too Large" in failure.message:
                return Rejected("it is too large for Telegram")
            return failure.__cause__ if isinstance(failure.__cause__, NetworkError) else OutcomeUnknown(failure.message)
        return None

    async def check(self) -> str:
        try:
            return (await self._me()).name
        finally:
            await self._http.shutdown()

    async def run(self, inbox: EventSink) -> None:
        me, began = await self._me(), time.time()
        await self._prepare()
        # The first poll does not wait, so that a rival poller shows before the account counts as connected.
        patience = 0
        while True:
            updates = await self._poll(patience)
            inbox.connected(me.name)
            for update in updates:
                if "message" in update:
                    await self._receive(parse_message(update["message"]), me, began, inbox)
                self._offset, self._heard_at = update["update_id"] + 1, time.time()
            patience = _POLL_SECONDS
            if len(updates) < _FULL_BATCH:  # What follows is no backlog, whatever the two clocks say.
                began = 0

    async def send(self, posting: Posting, text: Rich) -> str:
        return await self._post("sendMessage", posting, self._written(text))

    async def edit(self, at: Address, message_id: str, text: Rich) -> None:
        try:
            await self._act("editMessageText", at, message_id, **self._written(text))
        except error.BadRequest as refusal:
            if "not modified" not in refusal.message:
                raise

    async def send_file(self, posting: Posting, file: File) -> str:
        upload = InputFile(file.data, file.name)

        async def send_as(kind: str) -> str:
            with _optional(method := f"send{kind.title()}"):
                return await self._post(method, posting, {kind: upload}, _UPLOAD_SECONDS)

        # Photos have limits of size and shape, and people can refuse voice notes. Documents have neither.
        with suppress(error.BadRequest, Rejected):
            if file.as_voice and file.mime_type in _VOICE_TYPES:
                return await send_as("voice")
            if file.mime_type in _PHOTO_TYPES:
                return await send_as("photo")
        return await send_as("document")

    async def download(self, media: Media, max_bytes: int) -> bytes:
        with _optional("getFile"):
            file = await self._bot.get_file(media.ref.decode())
        if (file.file_size or 0) > max_bytes:
            raise TooLarge
        try:
            return bytes(await file.download_as_bytearray(read_timeout=_UPLOAD_SECONDS))
        except error.InvalidToken:  # The library takes any 404 for that.
            raise Rejected("Telegram no longer has it") from None

    async def delete(self, at: Address, message: MessageRef) -> None:
        await self._act("deleteMessage", at, message.id)

    async def react(self, at: Address, message: MessageRef, emoji: str, remove: bool) -> None:
        reaction = [] if remove else [ReactionTypeEmoji(emoji.replace("\ufe0f", ""))]
        await self._act("setMessageReaction", at, message.id, reaction=reaction)

    async def pin(self, at: Address, message: MessageRef, remove: bool) -> None:
        if remove:
            await self._act("unpinChatMessage", at, message.id)
        else:
            await self._act("pinChatMessage", at, message.id, disable_notification=True)

    async def typing(self, at: Address, active: bool) -> None:
        if active:
            await self._bot.send_chat_action(at.chat_id, "typing", _number(at.thread_id) if at.thread_id else None)

    async def _me(self) -> User:
        return parse_user(await self._bot.call("getMe"))

    async def _receive(self, message: Message, me: User, began: float, inbox: EventSink) -> None:
        if message.migrate_to_chat_id or message.migrate_from_chat_id:  # Each of the two chats has a notice.
            old, new = message.migrate_from_chat_id or message.chat_id, message.migrate_to_chat_id or message.chat_id
            await self._upgrades.note(str(old), str(new))
        elif read := incoming(message, me, began):
            await inbox.receive(self._upgrades.with_former_id(read))

    async def _post(self, method: str, posting: Posting, content: dict[str, Any], seconds: float | None = None) -> str:
        try:
            return _id_of(await self._bot.call(method, seconds, **_placed(posting), **content))
        except error.ChatMigrated as moved:
            new = str(moved.new_chat_id)
        await self._upgrades.note(posting.to.chat_id, new)
        # The supergroup numbers its messages anew, so there is none to quote.
        placed = _placed(Posting(Address(new), posting.key, silent=posting.silent))
        return _id_of(await self._bot.call(method, seconds, **placed, **content))

    async def _act(self, method: str, at: Address, message_id: str, **parameters: Any) -> None:
        with _optional(method):
            await self._bot.call(method, chat_id=at.chat_id, message_id=_number(message_id), **parameters)

    async def _prepare(self) -> None:
        """A webhook would make polling fail. If either call fails, polling says what is wrong."""
        with suppress(error.TelegramError, KeyError):
            await self._bot.delete_webhook(drop_pending_updates=False)
        if menu := [(name, summary[:256]) for name, summary in self.account.commands.items()]:
            with suppress(error.TelegramError, KeyError):
                await self._bot.set_my_commands(menu)

    async def _poll(self, seconds: int) -> list[dict[str, Any]]:
        began = time.monotonic()
        offset = self._offset if time.time() - self._heard_at < _OFFSET_SECONDS else None
        updates: list[dict[str, Any]] = await self._bot.call(
            "getUpdates", seconds + self._seconds, offset=offset, timeout=seconds, allowed_updates=["message"]
        )
        if seconds and not updates:  # A relay that does not hold the request must not make us spin.
            await asyncio.sleep(0.2 - (time.monotonic() - began))
        return updates

    def _written(self, text: Rich) -> dict[str, Any]:
        """Entities, not markup: nothing in the text can then be mistaken for formatting."""
        if len(text.spans) > _MAX_ENTITIES:
            text = text.with_addresses()
        entities = [
            MessageEntity(
                _ENTITY_TYPES.get(span.kind, span.kind),
                *text.in_units(span),
                url=span.value if span.kind == "link" else None,
                language=span.value or None if span.kind == "pre" else None,
            )
            for span in text.spans[:_MAX_ENTITIES]
        ]
        no_preview = {"link_preview_options": {"is_disabled": True}} if self.config.link_preview is False else {}
        return {"text": text.text, "entities": entities or None, **no_preview}


def _is_not_found(failure: error.InvalidToken) -> bool:
    """The library takes any 404 for a bad token."""
    return "Unauthorized" not in failure.message and "401" not in failure.message


@contextmanager
def _optional(method: str) -> Iterator[None]:
    """A relay may lack a method. Trying again would hold up all that waits for the chat."""
    try:
        yield
    except error.InvalidToken as failure:
        if _is_not_found(failure):
            raise Rejected(f"the server at apiRoot has no {method}") from None
        raise


def _id_of(sent: object) -> str:
    return str(sent.get("message_id", "")) if isinstance(sent, dict) else ""


def _placed(posting: Posting) -> dict[str, Any]:
    thread, quoted = posting.to.thread_id, posting.reply_to
    reply = (
        ReplyParameters(int(quoted.id), allow_sending_without_reply=True) if quoted and quoted.id.isdecimal() else None
    )
    return {
        "chat_id": posting.to.chat_id,
        # Telegram refuses the id of a forum's general topic.
        "message_thread_id": _number(thread) if thread and thread != GENERAL_TOPIC else None,
        "reply_parameters": reply,
        "disable_notification": posting.silent or None,
    }


def _number(text: str) -> int:
    return numeric_id(text, "the id of a Telegram message or topic")


CONNECTOR = TelegramConnector
