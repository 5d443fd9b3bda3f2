"""Follows the account's rooms. The sync token moves on only once every message before it is stored."""

import asyncio
import logging
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from agentproc.shared.disk import replace_file
from supervisor.base.stored import Versioned, load_stored
from supervisor.channels.connector import EventSink
from supervisor.channels.errors import Rejected
from supervisor.channels.networks.matrix.client import POLL_SECONDS, Client
from supervisor.channels.networks.matrix.messages import MatrixReader, parsed
from supervisor.channels.networks.matrix.rooms import Rooms

log = logging.getLogger("channel")

Event = dict[str, Any]

UNREADABLE = "[An encrypted message that could not be decrypted. Tell the sender so, and to send it again.]"
_VERSION = 1
_KEY_SECONDS = 30
_KEY_POLL_SECONDS = 5
_MAX_LOCKED = 100
_PAGE = 100
_NOTHING = {"not_types": ["*"]}
_FILTER = {
    "presence": _NOTHING,
    "account_data": _NOTHING,
    "room": {"ephemeral": _NOTHING, "account_data": _NOTHING, "timeline": {"limit": 50}},
}


class _Undecrypted(msgspec.Struct):
    """An event whose key may still come."""

    room_id: str
    event: Event
    until: float


class _SyncState(Versioned):
    user_id: str
    token: str | None = None
    locked: list[_Undecrypted] = []
    invited: set[str] = set()  # A sync reports an invitation once, and the config may allow it only later.


class Timeline:
    """Owns `sync.json`: the sync token, and the encrypted events that still wait for their keys."""

    def __init__(self, client: Client, rooms: Rooms, reader: MatrixReader, folder: Path) -> None:
        self._client = client
        self._rooms = rooms
        self._reader = reader
        self._path = folder / "sync.json"
        empty = _SyncState(_VERSION, client.user_id)
        saved = load_stored(self._path, empty)
        self._state = saved if saved.user_id == client.user_id else empty

    async def follow(self, inbox: EventSink) -> None:
        await self._rooms.resolve_names()
        await self._advance(inbox, is_first=True)
        inbox.connected(self._client.user_id)
        while True:
            await self._rooms.answer_invitations(self._state.invited)
            await self._advance(inbox, is_first=False)

    async def _advance(self, inbox: EventSink, is_first: bool) -> None:
        client, old = self._client, self._state
        seconds = _KEY_POLL_SECONDS if old.locked else POLL_SECONDS
        if is_first:
            seconds = 0
        # Rooms are kept in memory only, so the first sync asks for all their state.
        sync = await client.sync(seconds * 1000, _FILTER, old.token, full_state=is_first or None)
        await client.maintain_keys()
        waiting = list(old.locked)
        # What was said before the account's very first start is not for it to answer.
        for room_id, room in sync.rooms.join.items() if old.token else ():
            events = [event.source for event in room.timeline.events]
            if room.timeline.limited:
                events = await self._gap(room_id, room.timeline.prev_batch) + events
            waiting += (_Undecrypted(room_id, event, time.time() + _KEY_SECONDS) for event in self._for_us(events))
        locked = [each for each in waiting if not await self._deliver(each, inbox, is_first)]
        for room_id in sync.rooms.leave:
            client.rooms.pop(room_id, None)
        invited = old.invited.difference(sync.rooms.join, sync.rooms.leave).union(sync.rooms.invite)
        self._state = _SyncState(_VERSION, old.user_id, sync.next_batch, locked[-_MAX_LOCKED:], invited)
        if self._state != old:
            await asyncio.to_thread(replace_file, self._path, msgspec.json.encode(self._state))
        async with self._rooms.synced:
            self._rooms.synced.notify_all()

    async def _deliver(self, item: _Undecrypted, inbox: EventSink, backlog: bool) -> bool:
        """False while it waits for its key."""
        if item.room_id not in self._client.rooms:
            return True
        if not (event := self._client.decrypted(item.room_id, item.event)):
            if not self._client.olm:
                log.warning("a message in %s is encrypted, and this account's encryption is off", item.room_id)
                return True
            if time.time() < item.until:
                return False
            content = {
                "msgtype": "m.text",
                "body": UNREADABLE,
                "m.relates_to": item.event["content"].get("m.relates_to"),
            }
            event = item.event | {"type": "m.room.message", "content": content}
        if message := parsed(event):
            await inbox.receive(await self._reader.incoming(item.room_id, message, backlog))
        elif edit := await self._reader.edited(item.room_id, event, backlog):
            await inbox.receive(edit)
        return True

    async def _gap(self, room_id: str, end: str) -> list[Event]:
        """A sync holds only a room's latest events."""
        events: list[Event] = []
        start = self._state.token
        with suppress(Rejected):  # We have been put out of the room since.
            while start:
                query: dict[str, Any] = {"from": start, "to": end, "dir": "f", "limit": _PAGE}
                page = await self._client.call("GET", "rooms", room_id, "messages", **query)
                events += page["chunk"]
                start = page.get("end") if page.get("end") != start else None
        return events

    def _for_us(self, events: list[Event]) -> list[Event]:
        """Others' events from our invitation on: a room that we have just joined comes with its history."""
        me, start = self._client.user_id, 0
        for index, event in enumerate(events):
            if event.get("type") == "m.room.member" and event.get("state_key") == me:
                before = event.get("unsigned", {}).get("prev_content", {}).get("membership")
                if event["content"].get("membership") != "join" or before not in ("join", "invite"):
                    start = index
        return [event for event in events[start:] if event.get("sender") != me]
