"""One socket mode connection: first what was written while there was none, then its own events, in order.

The SDK's `SocketModeClient` is not used: it hands events over out of order, and retries for ever without saying why.
"""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Awaitable
from typing import Any

import aiohttp
from slack_sdk.errors import SlackApiError
from slack_sdk.web.async_client import AsyncWebClient

from supervisor.channels.connector import EventSink
from supervisor.channels.errors import AccountFailed, Rejected
from supervisor.channels.networks._cursors import Cursors
from supervisor.channels.networks._tasks import until_one_ends
from supervisor.channels.networks.slack.errors import classify_slack
from supervisor.channels.networks.slack.network import NETWORK, SlackConfig
from supervisor.channels.networks.slack.workspace import Json, Workspace

log = logging.getLogger("channel")

_MAX_WAITING = 1000  # beyond which the socket is not read
_THREADS_TO_CATCH_UP = 20


class Listener:
    """Passes Slack's events to the inbox in order, and acknowledges each only once it is handled."""

    def __init__(self, workspace: Workspace, cursors: Cursors, inbox: EventSink, config: SlackConfig) -> None:
        self._workspace = workspace
        self._cursors = cursors
        self._inbox = inbox
        self._config = config
        self._envelopes: asyncio.Queue[Json] = asyncio.Queue(_MAX_WAITING)

    async def listen(self, socket: aiohttp.ClientWebSocketResponse, retrying: AsyncWebClient) -> None:
        """Until Slack hangs up. `retrying` must wait out rate limits, or a long catching up would never end."""
        await until_one_ends(self._read(socket), self._process_events(socket, retrying))

    async def _read(self, socket: aiohttp.ClientWebSocketResponse) -> None:
        async for frame in socket:
            if frame.type != aiohttp.WSMsgType.TEXT:
                return
            envelope = frame.json()
            if envelope["type"] == "disconnect":
                if envelope.get("reason") == "link_disabled":
                    raise AccountFailed("socket mode was switched off for its Slack app; switch it on again")
                return
            if "envelope_id" in envelope:
                await self._envelopes.put(envelope)

    async def _process_events(self, socket: aiohttp.ClientWebSocketResponse, retrying: AsyncWebClient) -> None:
        began = time.time()
        await _unless_refused(self._catch_up(retrying))
        await self._cursors.caught_up(began)
        while True:
            envelope = await self._envelopes.get()
            acknowledgement = {"envelope_id": envelope["envelope_id"]}
            if not await _unless_refused(self._open(envelope)) and envelope["type"] == "slash_commands":
                acknowledgement["payload"] = {"text": "I cannot answer here. Invite me to this channel first."}
            await socket.send_json(acknowledgement)

    async def _open(self, envelope: Json) -> None:
        payload, slash = envelope.get("payload", {}), self._config.slash_command
        if envelope["type"] == "slash_commands" and (not slash or slash.enabled):
            await self._inbox.receive(await self._workspace.command(payload))
        elif envelope["type"] == "interactive":
            if press := await self._workspace.button_press(payload):
                await self._inbox.receive(press)
        elif (event := payload.get("event", {})).get("type") in ("message", "app_mention"):
            await self._receive(event["channel"], event, backlog=bool(envelope.get("retry_attempt")))

    async def _receive(self, channel: str, event: Json, *, backlog: bool) -> None:
        if event.get("subtype") == "message_changed":
            if edit := await self._workspace.edited(channel, event, backlog=backlog):
                await self._inbox.receive(edit)
        elif message := await self._workspace.message(channel, event, backlog=backlog):
            await self._inbox.receive(message)
            await self._cursors.advance(cursor_of(channel, message.chat.thread_id), float(event["ts"]))

    async def _catch_up(self, client: AsyncWebClient) -> None:
        threads = [chat.split() for chat in self._cursors.chats if " " in chat][:_THREADS_TO_CATCH_UP]
        kinds = "im,mpim,public_channel,private_channel"
        async for about in _each(client.users_conversations(types=kinds, exclude_archived=True, limit=200), "channels"):
            if about.get("is_im") or NETWORK.entries(self._config, self._workspace.room(about)) is not None:
                known = {thread_id for channel, thread_id in threads if channel == about["id"]}
                await _unless_refused(self._catch_up_on(client, about["id"], known))

    async def _catch_up_on(self, client: AsyncWebClient, channel: str, threads: set[str]) -> None:
        """A channel's history holds no replies, and nothing lists the threads that have new ones."""
        after = self._cursors.after(channel)
        history = client.conversations_history(channel=channel, oldest=f"{after:.6f}", limit=200)
        missed = [event async for event in _each(history, "messages")]
        for thread_id in threads | {event["ts"] for event in missed if event.get("reply_count")}:
            await _unless_refused(self._add_replies(client, channel, thread_id, missed))
        for event in sorted(missed, key=lambda event: float(event["ts"])):
            await self._receive(channel, event, backlog=True)

    async def _add_replies(self, client: AsyncWebClient, channel: str, thread_id: str, missed: list[Json]) -> None:
        after = self._cursors.after(cursor_of(channel, thread_id))
        replies = client.conversations_replies(channel=channel, ts=thread_id, oldest=f"{after:.6f}", limit=200)
        missed += [event async for event in _each(replies, "messages") if event["ts"] != thread_id]


def cursor_of(channel: str, thread_id: str | None) -> str:
    return f"{channel} {thread_id}" if thread_id else channel


async def _each(first_page: Awaitable[Any], field: str) -> AsyncIterator[Json]:
    async for page in await first_page:
        for item in page[field]:
            yield item


async def _unless_refused(work: Awaitable[None]) -> bool:
    """One chat that Slack will never show us must not hold up the others."""
    try:
        await work
    except SlackApiError as error:
        if not isinstance(meaning := classify_slack(error), Rejected):
            raise
        log.warning("a chat cannot be read: %s", meaning)
        return False
    return True
