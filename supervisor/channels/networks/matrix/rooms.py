"""Which room a target means, and which invitations are taken."""

import asyncio
import logging
from collections.abc import Iterable
from contextlib import suppress

from supervisor.channels.errors import Rejected, TryLater
from supervisor.channels.networks.matrix.client import Client
from supervisor.channels.networks.matrix.network import MatrixConfig
from supervisor.config.routing import ids

log = logging.getLogger("channel")

_NEW_ROOM_SECONDS = 60
_ENCRYPTION = {"type": "m.room.encryption", "state_key": "", "content": {"algorithm": "m.megolm.v1.aes-sha2"}}


class Rooms:
    """Resolves targets to rooms, knows which rooms are direct chats, and answers invitations."""

    def __init__(self, client: Client, config: MatrixConfig) -> None:
        self.synced = asyncio.Condition()
        self._client = client
        self._config = config
        self._listed: dict[str, str] = {}  # each key of `groups`, with the room that it means
        self._last_used: dict[str, str] = {}  # by person
        self._creating = asyncio.Lock()
        self._answered: set[str] = set()  # invitations

    async def resolve_names(self) -> None:
        self._listed = await self._resolved(self._config.groups or ())

    def names_of(self, room_id: str) -> tuple[str, ...]:
        return tuple(name for name, meant in self._listed.items() if meant == room_id)

    def is_direct(self, room_id: str, person: str) -> bool:
        """Whether it holds nobody else, not even by invitation, and the config does not list it as a room."""
        room = self._client.rooms.get(room_id)
        return bool(room) and room.users.keys() == {self._client.user_id, person} and not self.names_of(room_id)

    def heard(self, person: str, room_id: str) -> None:
        self._last_used[person] = room_id

    async def find(self, target: str) -> str:
        """The room of `Address.chat_id`. For a person with whom we have none, one is made."""
        if target.startswith("#"):
            return str((await self._client.call("GET", "directory", "room", target))["room_id"])
        if not target.startswith("@"):
            return target
        async with self._creating:
            known = (self._last_used.get(target, ""), *self._client.rooms)
            return next((room for room in known if self.is_direct(room, target)), None) or await self._create(target)

    async def answer_invitations(self, invited: set[str]) -> None:
        """Each is considered once, unless it meets a rate limit."""
        room_ids, self._answered = invited - self._answered, set(invited)
        if not room_ids:
            return
        mode = self._config.auto_join
        listed = {"always": (ids.ANY,), "allowlist": self._config.auto_join_allowlist}.get(mode or "off")
        wanted = set((await self._resolved(listed or ())).values())
        await self.resolve_names()  # An alias may be as new as its room.
        for room_id in room_ids:
            if wanted.isdisjoint({room_id, ids.ANY}):
                log.warning("not joining %s, to which the account is invited: see autoJoin", room_id)
                continue
            try:
                await self._client.call("POST", "rooms", room_id, "join", body={})
            except (Rejected, TryLater) as error:
                # A room on a server that is gone must not keep the account from all others.
                log.warning("could not join %s: %s", room_id, error)
                if isinstance(error, TryLater) and error.seconds:
                    self._answered.remove(room_id)

    async def _resolved(self, names: Iterable[str]) -> dict[str, str]:
        """An alias means what the homeserver says, never what a room claims for itself."""
        found = {}
        for name in (ids.split_channel(name)[1] for name in names):
            target = name.removeprefix("room:")
            with suppress(Rejected):  # It names no room, or not yet.
                found[name] = await self.find(target) if target.startswith("#") else target
        return found

    async def _create(self, person: str) -> str:
        request = {"preset": "trusted_private_chat", "is_direct": True, "invite": [person]}
        state = [_ENCRYPTION] if self._client.olm else []
        made = await self._client.call("POST", "createRoom", body=request | {"initial_state": state})
        async with asyncio.timeout(_NEW_ROOM_SECONDS), self.synced:
            await self.synced.wait_for(lambda: self.is_direct(made["room_id"], person))
        return str(made["room_id"])
