"""Discord through discord.py."""

import io
from typing import Any

import aiohttp
import discord
from discord.gateway import DiscordWebSocket
from discord.http import Route
from yarl import URL

from supervisor.base.chat_events import Address, Button, File, Media, MessageRef, PastMessage, Posting
from supervisor.channels.connector import Account, Connector, EventSink, numeric_id
from supervisor.channels.errors import AccountFailed, NetworkError, OutcomeUnknown, Rejected, TryLater
from supervisor.channels.networks._tasks import until_one_ends
from supervisor.channels.networks._web import TIMEOUT, classify_transport, expect_token, read_file
from supervisor.channels.networks.discord.bot import Bot
from supervisor.channels.networks.discord.markup import written
from supervisor.channels.networks.discord.messages import past
from supervisor.channels.networks.discord.network import DiscordConfig
from supervisor.channels.text.breaks import units
from supervisor.channels.text.rich import Rich

_NONCE_CHARS = 25
_SPARE_SESSIONS = 10  # Discord resets the token of a bot that starts more sessions in a day than it allows.
_BAD_TOKEN = "Discord refuses its token; reset it on the page Bot of the Developer Portal"
_NO_INTENT = "the bot lacks the Message Content intent; switch that on, on the page Bot of the Developer Portal"
_FATAL_CODES = {
    4004: _BAD_TOKEN,
    4010: "Discord refuses its shard",
    4011: "the bot is in too many servers for one connection",
    4012: "Discord no longer has this version of its API; upgrade clawherd",
    4013: "Discord does not know the intents that it asks for; upgrade clawherd",
    4014: _NO_INTENT,
}


class DiscordConnector(Connector[DiscordConfig]):
    _bot: Bot

    def __init__(self, account: Account[DiscordConfig]) -> None:
        super().__init__(account)
        self._token = (self.config.token or "").strip().removeprefix("Bot ")
        expect_token("token", self._token)
        discord.VoiceClient.warn_nacl = discord.VoiceClient.warn_dave = False
        # The library has no other way to say where Discord is. A process has only one account.
        if self.config.api_root:
            Route.BASE = self.config.api_root.rstrip("/")

    def classify(self, error: Exception) -> NetworkError | None:
        if isinstance(error, discord.ConnectionClosed):
            cause = _FATAL_CODES.get(error.code)
            return AccountFailed(f"{cause} (close code {error.code})") if cause else TryLater("Discord hung up")
        if isinstance(error, discord.LoginFailure):
            return AccountFailed(_BAD_TOKEN)
        if isinstance(error, discord.RateLimited):
            return TryLater("Discord asks for a pause", error.retry_after)
        if not isinstance(error, discord.HTTPException):
            return classify_transport(error, "Discord")
        if error.status == 401:
            return AccountFailed(_BAD_TOKEN)
        if error.status == 429:
            return TryLater("Discord asks for a pause", float(error.response.headers.get("Retry-After", 60)))
        if error.status >= 500:
            return OutcomeUnknown(f"Discord failed with status {error.status}")
        return Rejected(f"Discord says: {error.text[:200]}")

    def size(self, text: Rich) -> int:
        return units(written(text))

    async def check(self) -> str:
        async with discord.Client(intents=discord.Intents(guilds=True), proxy=self.config.proxy) as client:
            await client.login(self._token)
            flags = client.application_flags
            if not (flags.gateway_message_content or flags.gateway_message_content_limited):
                raise AccountFailed(_NO_INTENT)
            return f"@{client.user}"

    async def run(self, inbox: EventSink) -> None:
        async with Bot(self.account, inbox) as self._bot:
            await self._bot.login(self._token)
            _, address, allowance = await self._bot.http.get_bot_gateway()
            if allowance["remaining"] <= _SPARE_SESSIONS:
                raise TryLater("it has connected as often as Discord allows in a day", allowance["reset_after"] / 1000)
            DiscordWebSocket.DEFAULT_GATEWAY = URL(address)
            await until_one_ends(self._bot.connect(reconnect=False), self._bot.process_events())

    async def send(self, posting: Posting, text: Rich) -> str:
        no_embeds = self.config.suppress_embeds is not False
        return await self._post(posting, content=written(text), suppress_embeds=no_embeds, view=_view(posting.buttons))

    async def send_file(self, posting: Posting, file: File) -> str:
        return await self._post(posting, file=discord.File(io.BytesIO(file.data), file.name))

    async def download(self, media: Media, max_bytes: int) -> bytes:
        """The library's own way reads a file of any size."""
        async with aiohttp.request("GET", media.ref.decode(), proxy=self.config.proxy, timeout=TIMEOUT) as response:
            return await read_file(response, max_bytes)

    async def edit(self, at: Address, message_id: str, text: Rich) -> None:
        message = await self._message(at, message_id)
        await message.edit(content=written(text), view=None, allowed_mentions=discord.AllowedMentions.none())

    async def delete(self, at: Address, message: MessageRef) -> None:
        await (await self._message(at, message.id)).delete()

    async def react(self, at: Address, message: MessageRef, emoji: str, remove: bool) -> None:
        assert self._bot.user
        found = await self._message(at, message.id)
        await (found.remove_reaction(emoji, self._bot.user) if remove else found.add_reaction(emoji))

    async def pin(self, at: Address, message: MessageRef, remove: bool) -> None:
        found = await self._message(at, message.id)
        await (found.unpin() if remove else found.pin())

    async def read(self, at: Address, limit: int, before: str | None) -> list[PastMessage]:
        history = (await self._channel(at)).history(limit=limit, before=discord.Object(_id(before)) if before else None)
        return [past(message) async for message in history][::-1]

    async def typing(self, at: Address, active: bool) -> None:
        if active:
            await (await self._channel(at)).typing()

    async def _post(self, posting: Posting, **content: Any) -> str:
        channel, quoted = await self._channel(posting.to), posting.reply_to
        if quoted and quoted.id.isdecimal():
            content["reference"] = channel.get_partial_message(_id(quoted.id)).to_reference(fail_if_not_exists=False)
        return str((await channel.send(nonce=posting.key[:_NONCE_CHARS], silent=posting.silent, **content)).id)

    async def _message(self, at: Address, message_id: str) -> discord.PartialMessage:
        return (await self._channel(at)).get_partial_message(_id(message_id))

    async def _channel(self, at: Address) -> discord.TextChannel:
        """Or any other kind that holds messages."""
        channel = await self._bot.find(_id(at.thread_id or at.chat_id))
        # A thread's id is a channel's id, and would otherwise lead out of the chat that an agent is held to.
        is_inside = isinstance(channel, discord.Thread) and str(channel.parent_id) == at.chat_id
        if at.thread_id not in (None, at.chat_id) and not is_inside:
            raise Rejected("that is not a thread of this channel")
        if not isinstance(channel, discord.abc.Messageable):
            raise Rejected("a forum or a category holds no messages; name a post or a channel in it")
        return channel  # type: ignore[return-value]


def _view(buttons: tuple[Button, ...]) -> discord.ui.View | None:
    if not buttons:
        return None
    view = discord.ui.View(timeout=None)
    for button in buttons:
        view.add_item(discord.ui.Button(label=button.label, custom_id=button.command))
    view.stop()  # The library would otherwise keep it for ever. `Bot.on_interaction` hears the presses.
    return view


def _id(text: str) -> int:
    return numeric_id(text, "a Discord id")


CONNECTOR = DiscordConnector
