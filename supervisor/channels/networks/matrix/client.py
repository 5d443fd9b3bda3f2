"""nio's client, made to raise our errors, never to try again by itself, and to lose no room key in silence."""

import asyncio
import json
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode
from uuid import uuid4

import nio
from aiohttp import ClientError, ClientResponse, ClientTimeout
from nio.store import SqliteStore

from supervisor.channels.errors import AccountFailed, FormatRefused, NetworkError, Rejected, TryLater

CLIENT_API = "/_matrix/client/v3"
POLL_SECONDS = 50
_TIMEOUT = ClientTimeout(sock_connect=15, sock_read=POLL_SECONDS + 30)


class Refused(Rejected):
    def __init__(self, message: str, code: str) -> None:
        super().__init__(message)
        self.code = code


class TokenRefused(AccountFailed):
    pass


class Client(nio.AsyncClient):  # type: ignore[misc]
    """It can decrypt and encrypt only once `load_store` has been called."""

    def __init__(self, homeserver: str, folder: Path, proxy: str | None) -> None:
        config = nio.AsyncClientConfig(store=SqliteStore, max_timeouts=0)
        super().__init__(homeserver.rstrip("/"), store_path=str(folder), config=config, proxy=proxy)
        self._keys_lock = asyncio.Lock()

    async def aclose(self) -> None:
        await self.close()

    async def send(self, method: str, path: str, data: Any = None, headers: Any = None, *_: Any) -> ClientResponse:
        """Every request of nio's passes here."""
        try:
            response: ClientResponse = await super().send(method, path, data, headers, timeout=_TIMEOUT)
        except ValueError as error:
            if isinstance(error, OSError):  # A certificate that is refused is both.
                raise
            raise AccountFailed("its homeserver or its proxy is not a usable address") from None
        if response.status >= 400:
            raise await _error(response)
        return response

    async def receive_response(self, response: Any) -> None:
        if isinstance(response, nio.ErrorResponse):
            raise TryLater("the answer is not that of a Matrix homeserver")
        await super().receive_response(response)
        # nio ignores a count of zero, and would then never make new keys.
        if self.olm and isinstance(response, nio.SyncResponse) and response.device_key_count.signed_curve25519 == 0:
            self.olm.uploaded_key_count = 0

    async def open(
        self, method: str, path: str, data: Any = None, mime_type: str = "application/json"
    ) -> ClientResponse:
        credential = {"Authorization": f"Bearer {self.access_token}"} if self.access_token else {}
        return await self.send(method, path, data, credential | {"Content-Type": mime_type})

    async def call(self, method: str, *path: str, body: Any = None, api: str = CLIENT_API, **query: Any) -> Any:
        """One JSON request. Each part of `path` is quoted."""
        address = "/".join((api, *(quote(part, safe="") for part in path))) + (f"?{urlencode(query)}" if query else "")
        return await (await self.open(method, address, None if body is None else json.dumps(body))).json()

    async def maintain_keys(self) -> None:
        """After each sync: publish our keys, learn of new devices, and repair broken sessions."""
        if not self.olm:
            return
        async with self._keys_lock:
            if self.should_upload_keys:
                await self.keys_upload()
            if self.should_query_keys:
                await self.keys_query()
            if self.should_claim_keys:
                await self.keys_claim(self.get_users_for_key_claiming())
            await self.send_to_device_messages()

    def room(self, room_id: str) -> nio.MatrixRoom:
        if room_id not in self.rooms:
            raise Rejected(f"the account is not in the room {room_id}; invite it, and see autoJoin")
        return self.rooms[room_id]

    async def put_event(self, room_id: str, kind: str, content: dict[str, Any], key: str | None = None) -> str:
        """The homeserver takes an event only once under one `key`."""
        if (room := self.room(room_id)).encrypted and kind != "m.reaction":
            if not self.olm:
                raise Rejected("the room is encrypted, and this account's encryption is off")
            async with self._keys_lock:
                await self._share_key(room)
                kind, content = self.encrypt(room_id, kind, content)
        sent = await self.call("PUT", "rooms", room_id, "send", kind, key or uuid4().hex, body=content)
        return str(sent["event_id"])

    def decrypted(self, room_id: str, event: dict[str, Any]) -> dict[str, Any] | None:
        """None while its key is missing."""
        if event.get("type") != "m.room.encrypted" or not event.get("content"):
            return event
        parsed = nio.Event.parse_event(event | {"room_id": room_id})
        if self.olm and isinstance(parsed, nio.MegolmEvent):
            # The sender writes the payload, and nio fails in many ways on one that is malformed.
            with suppress(Exception):
                payload = self.olm.decrypt_megolm_event(parsed, room_id).source
                return event | {"type": payload["type"], "content": payload["content"]}
        return None

    def _handle_timeline_event(self, event: Any, *context: Any) -> None:
        """nio would decrypt it here, and believe a payload that poses as a change of the room's members."""
        if not isinstance(event, nio.MegolmEvent):
            super()._handle_timeline_event(event, *context)

    async def _share_key(self, room: nio.MatrixRoom) -> None:
        """nio's own `share_group_session` swallows a failed request, after which nobody could read what follows."""
        room.members_synced = True  # Members are not loaded lazily, so each sync has them all.
        if self.should_query_keys:
            await self.keys_query()
        while self.olm.should_share_group_session(room.room_id):
            if missing := self.get_missing_sessions(room.room_id):
                await self.keys_claim(missing)
            members = list(room.users)
            batches = list(self.olm.share_group_session_parallel(room.room_id, members, True))
            session = self.olm.outbound_group_sessions[room.room_id]
            try:
                for devices, body in batches:
                    await self.call("PUT", "sendToDevice", "m.room.encrypted", uuid4().hex, body=body)
                    session.users_shared_with.update(devices)
                session.shared = members == list(room.users)
            finally:
                if not session.shared:
                    self.olm.outbound_group_sessions.pop(room.room_id, None)


async def _error(response: ClientResponse) -> NetworkError:
    body: dict[str, Any] = {}
    with suppress(ValueError, TypeError, ClientError):  # A proxy in front of the homeserver answers in HTML.
        body = dict(await response.json())
    response.close()
    code = str(body.get("errcode", ""))
    text = f"the homeserver answered {response.status}: {str(body.get('error') or response.reason)[:200]}"
    if response.status == 401 and code:
        return TokenRefused(f"{text}; give it a new credential, or run `clawherd reload` to log in again")
    if response.status == 429:
        header = response.headers.get("Retry-After", "")
        seconds = int(header) if header.isdecimal() else (body.get("retry_after_ms") or 5000) / 1000
        return TryLater("the homeserver asks for a pause", seconds)
    if response.status == 413:
        return FormatRefused("it is too large for the homeserver")
    # Without a code it is a proxy that speaks, as one may while the homeserver restarts.
    return Refused(text, code) if code and response.status < 500 else TryLater(text)
