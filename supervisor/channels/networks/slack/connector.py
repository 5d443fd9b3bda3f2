"""Slack's Web API through slack-sdk, with events by socket mode."""

import re
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, cast

import aiohttp
from slack_sdk.errors import SlackApiError
from slack_sdk.http_retry.builtin_async_handlers import AsyncRateLimitErrorRetryHandler
from slack_sdk.web.async_client import AsyncWebClient
from yarl import URL

from supervisor.base.chat_events import Address, File, Media, MessageRef, PastMessage, Posting
from supervisor.channels.connector import Account, Connector, EventSink
from supervisor.channels.errors import AccountFailed, NetworkError, Rejected, TryLater
from supervisor.channels.networks._cursors import Cursors
from supervisor.channels.networks._web import TIMEOUT, expect_token, read_file
from supervisor.channels.networks.slack.blocks import blocks, button_row, escaped
from supervisor.channels.networks.slack.errors import classify_slack, code_of
from supervisor.channels.networks.slack.listener import Listener, cursor_of
from supervisor.channels.networks.slack.network import SlackConfig
from supervisor.channels.networks.slack.workspace import Json, Workspace
from supervisor.channels.text.rich import Rich

_API_ROOT = "https://slack.com/api"
_PING_SECONDS = 30
_TIMESTAMP = re.compile(r"\d{1,12}\.\d{6}", re.ASCII)
_TONES = {chr(0x1F3FB + index): f"::skin-tone-{index + 2}" for index in range(5)}


class SlackConnector(Connector[SlackConfig]):
    _workspace: Workspace

    def __init__(self, account: Account[SlackConfig]) -> None:
        super().__init__(account)
        for key, token in (("botToken", self.config.bot_token), ("appToken", self.config.app_token)):
            expect_token(key, token)
        self._cursors = Cursors(account.folder)
        # It outlives each socket, which Slack replaces every few hours, so that no send is cut off with one.
        self._session = aiohttp.ClientSession(timeout=TIMEOUT)
        self._client = self._web_client()

    def classify(self, error: Exception) -> NetworkError | None:
        return classify_slack(error)

    def size(self, text: Rich) -> int:
        """In bytes, the stricter reading of the limit on an edit."""
        return len(escaped(text).encode())

    async def check(self) -> str:
        async with self._session:
            identity, _ = await self._sign_in()
        return _name(identity)

    async def run(self, inbox: EventSink) -> None:
        identity, address = await self._sign_in()
        self._workspace = Workspace(self._client, identity, self.config, self.account.command_names)
        async with self._session.ws_connect(address, heartbeat=_PING_SECONDS, proxy=self._client.proxy) as socket:
            if (await socket.receive(_PING_SECONDS)).type != aiohttp.WSMsgType.TEXT:
                raise TryLater("Slack hung up without a greeting")
            inbox.connected(_name(identity))
            retrying = self._web_client(AsyncRateLimitErrorRetryHandler(max_retry_count=5))
            await Listener(self._workspace, self._cursors, inbox, self.config).listen(socket, retrying)

    async def send(self, posting: Posting, text: Rich) -> str:
        channel, thread_id = await self._place(posting)
        actions = [button_row(posting.buttons)] if posting.buttons else []
        sent = await self._client.chat_postMessage(
            channel=channel,
            thread_ts=thread_id,
            text=escaped(text),
            blocks=[*blocks(text), *actions] if text.spans or actions else None,
            mrkdwn=False,
            unfurl_links=bool(self.config.unfurl_links),
            unfurl_media=bool(self.config.unfurl_media),
        )
        return str(sent["ts"])

    async def send_file(self, posting: Posting, file: File) -> str:
        """Returns the file's id: Slack makes the message that shows it only later."""
        if not file.data:
            raise Rejected("Slack takes no empty file")
        channel, thread_id = await self._place(posting)
        sent = await self._client.files_upload_v2(
            channel=channel, thread_ts=thread_id, filename=file.name, file=file.data
        )
        return str(sent["files"][0]["id"])

    async def download(self, media: Media, max_bytes: int) -> bytes:
        address, root = URL(media.ref.decode()), URL(self._client.base_url)
        # The request carries the token.
        is_slacks = f".{address.host}".endswith(f".{root.host}")
        if not is_slacks or (address.scheme, address.port) != (root.scheme, root.port):
            raise Rejected("Slack does not hold that file itself")
        headers = {"Authorization": f"Bearer {self._client.token}"}
        async with self._session.get(address, headers=headers, proxy=self._client.proxy) as response:
            if response.content_type == "text/html" and media.mime_type != "text/html":
                raise Rejected("Slack shows a sign-in page instead; give the app the scope files:read")
            return await read_file(response, max_bytes)

    async def edit(self, at: Address, message_id: str, text: Rich) -> None:
        channel = await self._workspace.channel_of(at.chat_id)
        await self._client.chat_update(
            channel=channel, ts=message_id, text=escaped(text), blocks=blocks(text), parse="none"
        )

    async def delete(self, at: Address, message: MessageRef) -> None:
        await self._client.chat_delete(channel=await self._workspace.channel_of(at.chat_id), ts=message.id)

    async def react(self, at: Address, message: MessageRef, emoji: str, remove: bool) -> None:
        change = self._client.reactions_remove if remove else self._client.reactions_add
        channel = await self._workspace.channel_of(at.chat_id)
        for name in _names(emoji):
            with _ignoring("invalid_name"):
                with _ignoring("already_reacted", "no_reaction"):
                    await change(channel=channel, timestamp=message.id, name=name)
                return
        raise Rejected("Slack has no such emoji")

    async def pin(self, at: Address, message: MessageRef, remove: bool) -> None:
        change = self._client.pins_remove if remove else self._client.pins_add
        with _ignoring("already_pinned", "no_pin", "not_pinned"):
            await change(channel=await self._workspace.channel_of(at.chat_id), timestamp=message.id)

    async def read(self, at: Address, limit: int, before: str | None) -> list[PastMessage]:
        channel, latest = await self._workspace.channel_of(at.chat_id), deque[Json](maxlen=limit)
        if at.thread_id:  # Its pages run from the oldest on.
            pages = await self._client.conversations_replies(channel=channel, ts=at.thread_id, latest=before, limit=200)
            async for page in pages:
                latest += page["messages"]
        else:
            page = await self._client.conversations_history(channel=channel, latest=before, limit=limit)
            latest += reversed(page["messages"])
        return [await self._workspace.past(event) for event in latest]

    def _web_client(self, *retries: Any) -> AsyncWebClient:
        root = self.config.api_root or _API_ROOT
        return AsyncWebClient(self.config.bot_token, root, session=self._session, retry_handlers=list(retries))

    async def _sign_in(self) -> tuple[Json, str]:
        """Who we are, and the address of a socket."""
        identity = await self._client.auth_test()
        if not identity.get("bot_id"):
            raise AccountFailed("its botToken is not a bot's (xoxb-…); see the app's page OAuth & Permissions")
        opened = await self._client.apps_connections_open(app_token=(self.config.app_token or "").strip())
        return cast(Json, identity.data), opened["url"]

    async def _place(self, posting: Posting) -> tuple[str, str | None]:
        """Slack has no quotes: a reply to a message goes into its thread."""
        channel, quoted = await self._workspace.channel_of(posting.to.chat_id), posting.reply_to
        thread_id = posting.to.thread_id or (quoted.id if quoted and _TIMESTAMP.fullmatch(quoted.id) else None)
        if thread_id:
            if not _TIMESTAMP.fullmatch(thread_id):
                raise Rejected("the id of a Slack thread is that of its first message, such as 1700000000.000100")
            self._workspace.joined(channel, thread_id)
            await self._cursors.advance(cursor_of(channel, thread_id), float(thread_id))
        return channel, thread_id


def _name(identity: Json) -> str:
    return f"@{identity['user']} in {identity['team']} ({identity['team_id']})"


def _names(typed: str) -> list[str]:
    """Slack knows most emoji by their short name, and some only by Unicode's. A name is left as it is."""
    import emoji

    tone = next((code for mark, code in _TONES.items() if mark in typed), "")
    bare = "".join(char for char in typed if char not in _TONES)
    return [emoji.demojize(bare, language=language).strip(":").lower() + tone for language in ("alias", "en")]


@contextmanager
def _ignoring(*codes: str) -> Iterator[None]:
    try:
        yield
    except SlackApiError as error:
        if code_of(error) not in codes:
            raise


CONNECTOR = SlackConnector
