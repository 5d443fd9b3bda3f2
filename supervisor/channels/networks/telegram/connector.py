"""A Telegram bot, which receives by long polling."""

import asyncio
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from supervisor.base.chat_events import Address, File, Incoming, Media, MessageRef, Posting
from supervisor.channels.connector import Account, Connector, EventSink, numeric_id
from supervisor.channels.errors import AccountFailed, NetworkError, Rejected, TooLarge
from supervisor.channels.networks.telegram import objects
from supervisor.channels.networks.telegram.api import TRANSFER_SECONDS, BotApi, ChatMigrated, MethodNotFound
from supervisor.channels.networks.telegram.messages import GENERAL_TOPIC, button_press, edited, incoming, parse_message
from supervisor.channels.networks.telegram.network import TelegramConfig
from supervisor.channels.networks.telegram.objects import Message, MessageEntity, Update, User
from supervisor.channels.networks.telegram.upgrades import Upgrades
from supervisor.channels.text.rich import Rich

_API_ROOT = "https://api.telegram.org"
_POLL_SECONDS = 50
_FULL_BATCH = 100
# After a quiet week the ids of updates start again at random, so an offset is not kept that long.
_OFFSET_SECONDS = 86_400
_MAX_ENTITIES = 100  # Telegram drops the formatting beyond these
_ENTITY_TYPES = {"strike": "strikethrough", "link": "text_link", "quote": "blockquote"}
_PHOTO_TYPES = ("image/jpeg", "image/png")
_VOICE_TYPES = ("audio/ogg", "audio/mpeg", "audio/mp4")


class TelegramConnector(Connector[TelegramConfig]):
    """Confirms an update to Telegram only once its message is stored, so a crash repeats it and loses nothing."""

    def __init__(self, account: Account[TelegramConfig]) -> None:
        super().__init__(account)
        config = self.config
        root = re.sub(r"/bot\d+:[\w-]+$", "", (config.api_root or _API_ROOT).rstrip("/"))
        self._timeout = config.timeout_seconds or 30
        # A server of one's own may issue other tokens.
        if not re.fullmatch(r"\d+:[\w-]+" if root == _API_ROOT else r"[\w:.-]+", config.bot_token or "", re.ASCII):
            raise AccountFailed("its botToken is not of the form 123456:ABC…; copy it from @BotFather")
        self._api = BotApi(root, config.bot_token or "", self._timeout, config.proxy)
        # Telegram forgets an update only when a later one is asked for. Until then it delivers it again.
        self._offset: int | None = None
        self._heard_at = 0.0
        self._upgrades = Upgrades(account.folder)

    async def check(self) -> str:
        try:
            return (await self._me()).handle
        finally:
            await self._api.close()

    async def run(self, inbox: EventSink) -> None:
        me, began = await self._me(), time.time()
        await self._prepare()
        # The first poll does not wait, so that a rival poller shows before the account counts as connected.
        wait_seconds = 0
        while True:
            updates = await self._poll(wait_seconds)
            inbox.connected(me.handle)
            for update in updates:
                if update.message and (message := parse_message(update.message)):
                    await self._receive(message, me, began, inbox)
                elif update.edited_message and (message := parse_message(update.edited_message)):
                    if edit := edited(message, me, began):
                        await inbox.receive(self._upgrades.with_former_id(edit))
                elif update.callback_query and (press := button_press(update.callback_query)):
                    await self._receive_press(press, inbox)
                self._offset, self._heard_at = update.update_id + 1, time.time()
            wait_seconds = _POLL_SECONDS
            if len(updates) < _FULL_BATCH:  # What follows is no backlog, whatever the two clocks say.
                began = 0

    async def send(self, posting: Posting, text: Rich) -> str:
        row = [{"text": button.label, "callback_data": button.command} for button in posting.buttons]
        keyboard = {"reply_markup": {"inline_keyboard": [row]}} if row else {}
        return await self._post("sendMessage", posting, self._text_parameters(text) | keyboard)

    async def edit(self, at: Address, message_id: str, text: Rich) -> None:
        try:
            await self._act("editMessageText", at, message_id, **self._text_parameters(text))
        except Rejected as refusal:
            if "not modified" not in str(refusal):
                raise

    async def send_file(self, posting: Posting, file: File) -> str:
        async def send_as(kind: str) -> str:
            with _optional(method := f"send{kind.title()}"):
                return await self._post(method, posting, {kind: file}, TRANSFER_SECONDS)

        # Photos have limits of size and shape, and people can refuse voice notes. Documents have neither.
        with suppress(Rejected):
            if file.as_voice and file.mime_type in _VOICE_TYPES:
                return await send_as("voice")
            if file.mime_type in _PHOTO_TYPES:
                return await send_as("photo")
        return await send_as("document")

    async def download(self, media: Media, max_bytes: int) -> bytes:
        with _optional("getFile"):
            file = await self._api.call("getFile", {"file_id": media.ref.decode()}, objects.File)
        if (file.file_size or 0) > max_bytes:
            raise TooLarge
        if not file.file_path:
            raise Rejected("Telegram no longer has it")
        return await self._api.download(file.file_path, max_bytes)

    async def delete(self, at: Address, message: MessageRef) -> None:
        await self._act("deleteMessage", at, message.id)

    async def react(self, at: Address, message: MessageRef, emoji: str, remove: bool) -> None:
        reaction = [] if remove else [{"type": "emoji", "emoji": emoji.replace("\ufe0f", "")}]
        await self._act("setMessageReaction", at, message.id, reaction=reaction)

    async def pin(self, at: Address, message: MessageRef, remove: bool) -> None:
        if remove:
            await self._act("unpinChatMessage", at, message.id)
        else:
            await self._act("pinChatMessage", at, message.id, disable_notification=True)

    async def typing(self, at: Address, active: bool) -> None:
        if active:
            topic = _number(at.thread_id) if at.thread_id else None
            action = {"chat_id": at.chat_id, "action": "typing", "message_thread_id": topic}
            await self._api.call("sendChatAction", action, object)

    async def _me(self) -> User:
        return await self._api.call("getMe", {}, User)

    async def _receive(self, message: Message, me: User, began: float, inbox: EventSink) -> None:
        if message.migrate_to_chat_id or message.migrate_from_chat_id:  # Each of the two chats has a notice.
            old = message.migrate_from_chat_id or message.chat.id
            new = message.migrate_to_chat_id or message.chat.id
            await self._upgrades.note(str(old), str(new))
        elif read := incoming(message, me, began):
            await inbox.receive(self._upgrades.with_former_id(read))

    async def _receive_press(self, press: Incoming, inbox: EventSink) -> None:
        await inbox.receive(self._upgrades.with_former_id(press))
        with suppress(NetworkError):  # The button spins until this, which Telegram refuses for an old press.
            await self._api.call("answerCallbackQuery", {"callback_query_id": press.id}, object)

    async def _post(self, method: str, posting: Posting, content: dict[str, Any], seconds: float | None = None) -> str:
        try:
            return _id_of(await self._api.call(method, _destination(posting) | content, object, seconds))
        except ChatMigrated as moved:
            new = moved.new_chat_id
        await self._upgrades.note(posting.to.chat_id, new)
        # The supergroup numbers its messages anew, so there is none to quote.
        destination = _destination(Posting(Address(new), posting.key, silent=posting.silent))
        return _id_of(await self._api.call(method, destination | content, object, seconds))

    async def _act(self, method: str, at: Address, message_id: str, **parameters: Any) -> None:
        target = {"chat_id": at.chat_id, "message_id": _number(message_id)}
        with _optional(method):
            await self._api.call(method, target | parameters, object)

    async def _prepare(self) -> None:
        """A webhook would make polling fail. If either call fails, polling says what is wrong."""
        with suppress(NetworkError):
            await self._api.call("deleteWebhook", {"drop_pending_updates": False}, object)
        menu = [{"command": name, "description": summary[:256]} for name, summary in self.account.commands.items()]
        if menu:
            with suppress(NetworkError):
                await self._api.call("setMyCommands", {"commands": menu}, object)

    async def _poll(self, seconds: int) -> list[Update]:
        began = time.monotonic()
        offset = self._offset if time.time() - self._heard_at < _OFFSET_SECONDS else None
        query = {
            "offset": offset,
            "timeout": seconds,
            "allowed_updates": ["message", "edited_message", "callback_query"],
        }
        updates = await self._api.call("getUpdates", query, list[Update], seconds + self._timeout)
        if seconds and not updates:  # A relay that does not hold the request must not make us spin.
            await asyncio.sleep(0.2 - (time.monotonic() - began))
        return updates

    def _text_parameters(self, text: Rich) -> dict[str, Any]:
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


@contextmanager
def _optional(method: str) -> Iterator[None]:
    """A relay may lack a method. Trying again would hold up all that waits for the chat."""
    try:
        yield
    except MethodNotFound:
        raise Rejected(f"the server at apiRoot has no {method}") from None


def _id_of(sent: object) -> str:
    return str(sent.get("message_id", "")) if isinstance(sent, dict) else ""


def _destination(posting: Posting) -> dict[str, Any]:
    thread, quoted = posting.to.thread_id, posting.reply_to
    reply = None
    if quoted and quoted.id.isdecimal():
        reply = {"message_id": int(quoted.id), "allow_sending_without_reply": True}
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
