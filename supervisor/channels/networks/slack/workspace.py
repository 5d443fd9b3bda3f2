"""Turns Slack's messages into ours. They hold only ids, so names, kinds of chat and threads are looked up."""

import asyncio
import html
import re
import time
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass
from typing import Any, Literal

import aiohttp
import msgspec
from cachetools import LRUCache, TTLCache
from slack_sdk.errors import SlackApiError
from slack_sdk.web.async_client import AsyncWebClient

from supervisor.base.chat_events import Chat, Incoming, Media, PastMessage, Person, Quote
from supervisor.channels.networks.slack.network import SlackConfig, Threads

Json = dict[str, Any]

_MESSAGE_SUBTYPES = (None, "file_share", "thread_broadcast", "me_message", "bot_message")
_TOKEN = re.compile(r"<([^<>|]*)(?:\|([^<>]*))?>|&(amp|lt|gt);")
_ENTITIES = {"amp": "&", "lt": "<", "gt": ">"}
_MENTION = re.compile(r"<@(\w+)[|>]")
_CODE = re.compile(r"(```.*?```|`[^`\n]*`)", re.DOTALL)
_EMOJI_NAME = re.compile(r":[^\s:/]+:")
_MAX_NAMES_A_MESSAGE = 10
_MAX_REMEMBERED = 1000
_LOOK_UP_SECONDS = 5
_NAME_LASTS_SECONDS = 3600


@dataclass
class _Thread:
    first: Json | None = None
    is_joined: bool = False


class Workspace:
    """Looks up the people, channels and threads that a Slack message names by id."""

    def __init__(
        self, client: AsyncWebClient, identity: Json, config: SlackConfig, command_names: tuple[str, ...]
    ) -> None:
        self._command_names = command_names
        self._client = client
        self._me, self._my_bot, self._team = identity["user_id"], identity["bot_id"], identity["team_id"]
        self._follows_threads = not (config.thread or Threads()).require_explicit_mention
        self._described: TTLCache[str, Json] = TTLCache(_MAX_REMEMBERED, _NAME_LASTS_SECONDS)
        self._threads = LRUCache[tuple[str, str], _Thread](_MAX_REMEMBERED)
        self._direct_channels = LRUCache[str, str](_MAX_REMEMBERED)

    async def channel_of(self, chat_id: str) -> str:
        """We call a direct chat by its person, and Slack by an id of its own."""
        if not chat_id.startswith(("U", "W")):
            return chat_id
        if chat_id not in self._direct_channels:
            opened = await self._client.conversations_open(users=chat_id)
            self._direct_channels[chat_id] = opened["channel"]["id"]
        return self._direct_channels[chat_id]

    def joined(self, channel: str, thread_id: str) -> None:
        """We have written in this thread."""
        if thread := self._threads.get((channel, thread_id)):
            thread.is_joined = True

    async def chat(self, channel: str, channel_type: str | None, sender_id: str, thread_id: str | None = None) -> Chat:
        if channel.startswith("D"):
            return Chat(sender_id, "direct", thread_id, team_id=self._team)
        # Rules may hang on its name and kind, so a message waits until they are known.
        about = await self._describe(channel, lambda: self._client.conversations_info(channel=channel), "channel")
        return self.room(about | {"is_mpim": about.get("is_mpim") or channel_type == "mpim"}, thread_id)

    def room(self, about: Json, thread_id: str | None = None) -> Chat:
        name = str(about.get("name", about["id"]))
        kind: Literal["group", "channel"] = "group" if about.get("is_mpim") else "channel"
        return Chat(about["id"], kind, thread_id, f"#{name}", (name, f"#{name}"), team_id=self._team)

    async def message(self, channel: str, event: Json, *, backlog: bool) -> Incoming | None:
        """None for our own messages, and for notices such as a new member."""
        if event.get("subtype") not in _MESSAGE_SUBTYPES or self._is_mine(event):
            return None
        if not (sender := await self._author(event)):
            return None
        raw, thread_id = event.get("text") or "", event.get("thread_ts")
        thread_id = None if thread_id == event["ts"] else thread_id
        thread = await self._thread(channel, thread_id) if thread_id else _Thread()
        mentioned = set(_MENTION.findall(raw))
        is_for_us = self._follows_threads and thread.is_joined and not (sender.is_bot or mentioned)
        shared = [each for each in event.get("attachments", ()) if each.get("is_share")]
        media = tuple(_media(file) for each in (event, *shared) for file in each.get("files", ()))
        rest = re.sub(rf"^\s*<@{self._me}(?:\|[^>]*)?>[\s,:]*", "", raw)
        beside = [*(f"[Forwarded]\n{each.get('text', '')}" for each in shared), *_table_rows(event)]
        return Incoming(
            event["ts"],
            await self.chat(channel, event.get("channel_type"), sender.id, thread_id),
            sender,
            # Slack keeps a leading slash for itself, so people type a space before a command.
            await self._readable("\n".join([(rest if rest or media else raw).strip(), *beside]).strip()),
            _milliseconds(event),
            mentions_me=self._me in mentioned or is_for_us,
            mentions_others=bool(mentioned - {self._me}),
            quote=await self._quote(thread.first) if thread.first else None,
            media=media,
            backlog=backlog,
        )

    async def edited(self, channel: str, event: Json, *, backlog: bool) -> Incoming | None:
        """None unless its words changed. A link's preview and a thread's new reply are reported as changes too."""
        now, before = event["message"], event.get("previous_message") or {}
        if "edited" not in now or now.get("text") == before.get("text"):
            return None
        message = await self.message(channel, now | {"channel_type": event.get("channel_type")}, backlog=backlog)
        return message and msgspec.structs.replace(message, is_edit=True, sent_ms=_milliseconds(now["edited"]))

    async def command(self, payload: Json) -> Incoming:
        """`/clawherd new` is `/new`, and so is a `/new` that the app declares. Other words are a message."""
        text = await self._readable(payload.get("text", "").strip())
        if payload["command"][1:] in self._command_names:
            text = f"{payload['command']} {text}".strip()
        elif not text or text.split()[0].lower() in self._command_names:
            text = f"/{text or 'help'}"
        sender = await self._person(payload["user_id"])
        chat = await self.chat(payload["channel_id"], None, sender.id)
        now = round(time.time() * 1000)
        return Incoming(payload["trigger_id"], chat, sender, text, now, mentions_me=True, is_message=False)

    async def button_press(self, payload: Json) -> Incoming | None:
        """None for an interaction that is not with a button of ours in a message."""
        if payload.get("type") != "block_actions" or not payload.get("channel"):
            return None
        command = next((action.get("value", "") for action in payload["actions"]), "")
        if not command.startswith("/"):
            return None
        sender = await self._person(payload["user"]["id"])
        chat = await self.chat(payload["channel"]["id"], None, sender.id)
        now = round(time.time() * 1000)
        return Incoming(payload["trigger_id"], chat, sender, command, now, mentions_me=True, is_message=False)

    async def past(self, event: Json) -> PastMessage:
        author = await self._author(event) or Person("unknown")
        text = await self._readable(event.get("text") or "")
        return PastMessage(event["ts"], author.name or author.id, text, _milliseconds(event))

    def _is_mine(self, event: Json) -> bool:
        return not {self._me, self._my_bot}.isdisjoint((event.get("user"), event.get("bot_id")))

    async def _author(self, event: Json) -> Person | None:
        is_bot = "bot_id" in event or event.get("user") == "USLACKBOT"
        if user := event.get("user"):
            return msgspec.structs.replace(await self._person(user), is_bot=is_bot)
        return Person(event["bot_id"], event.get("username"), is_bot=True) if is_bot else None

    async def _person(self, user_id: str) -> Person:
        try:
            about = await self._describe(user_id, lambda: self._client.users_info(user=user_id), "user")
        except (SlackApiError, aiohttp.ClientError, TimeoutError):
            about = {}  # A name is a courtesy.
        name = about.get("profile", {}).get("display_name") or about.get("real_name")
        return Person(user_id, name, about.get("name"))

    async def _describe(self, key: str, ask: Callable[[], Awaitable[Any]], field: str) -> Json:
        if (about := self._described.get(key)) is None:
            about = self._described[key] = (await asyncio.wait_for(ask(), _LOOK_UP_SECONDS))[field]
        return about

    async def _thread(self, channel: str, thread_id: str) -> _Thread:
        if (channel, thread_id) not in self._threads:
            thread = _Thread()
            async for page in await self._client.conversations_replies(channel=channel, ts=thread_id, limit=200):
                thread = _Thread(thread.first or page["messages"][0], any(map(self._is_mine, page["messages"])))
                if thread.is_joined:
                    break
            self._threads[channel, thread_id] = thread
        return self._threads[channel, thread_id]

    async def _quote(self, first: Json) -> Quote:
        """A thread has a session of its own, which would otherwise not know what the thread is about."""
        return Quote(first["ts"], await self._author(first), await self._readable(first.get("text") or ""))

    async def _readable(self, raw: str) -> str:
        people = [await self._person(each) for each in sorted(set(_MENTION.findall(raw)))[:_MAX_NAMES_A_MESSAGE]]
        names = {f"@{person.id}": f"@{person.name or person.id}" for person in people}
        pieces = _CODE.split(_TOKEN.sub(lambda token: _shown(token, names), raw))
        return "".join(piece if i % 2 else _with_emoji(piece) for i, piece in enumerate(pieces))


def _shown(token: re.Match[str], names: dict[str, str]) -> str:
    target, label, entity = token.groups()
    if entity:
        return _ENTITIES[entity]
    if target.startswith("@"):
        return names.get(target, target)
    if target.startswith("#"):
        return f"#{label}" if label else target
    if target.startswith("!"):
        return label or f"@{target[1:]}"
    link = f"{label} ({target})" if label and not target.endswith(label) else label or target
    return _TOKEN.sub(lambda inner: _shown(inner, names), link)


def _table_rows(event: Json) -> Iterator[str]:
    """Cells pasted from a spreadsheet become a block, and are missing from the message's text."""
    for holder in (event, *event.get("attachments", ())):
        for block in holder.get("blocks", ()):
            if block.get("type") == "table":
                yield from (" | ".join(_words(cell or {}) for cell in row) for row in block.get("rows", ()))


def _words(element: Json) -> str:
    own = element.get("text") or element.get("url") or ""
    return html.escape(own, quote=False) + "".join(map(_words, element.get("elements", ())))


def _media(file: Json) -> Media:
    address = "" if file.get("is_external") else file.get("url_private_download") or file.get("url_private") or ""
    is_voice = file.get("subtype") == "slack_audio"
    mime_type = file.get("mimetype") or "application/octet-stream"
    mime_type = mime_type.replace("video/", "audio/") if is_voice else mime_type
    return Media(address.encode(), file.get("name") or file["id"], mime_type, file.get("size"), is_voice)


def _milliseconds(event: Json) -> int:
    return int(float(event["ts"]) * 1000)


def _with_emoji(text: str) -> str:
    if not _EMOJI_NAME.search(text):
        return text
    import emoji  # 3 MiB

    return emoji.emojize(text, language="alias")
