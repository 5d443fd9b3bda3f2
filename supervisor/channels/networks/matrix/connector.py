"""Matrix through matrix-nio, with end-to-end encryption."""

import asyncio
import io
import json
import logging
import re
from contextlib import aclosing
from typing import Any
from uuid import uuid4

import aiohttp
import msgspec
from aiohttp_socks import ProxyConnectionError, ProxyError, ProxyTimeoutError
from nio import EncryptionError
from nio.crypto import decrypt_attachment, encrypt_attachment

from supervisor.base.chat_events import Address, File, Media, MessageRef, PastMessage, Posting
from supervisor.channels.connector import Connector, EventSink
from supervisor.channels.errors import NetworkError, Rejected, TryLater
from supervisor.channels.networks._web import read_file
from supervisor.channels.networks.matrix.client import Client, Refused
from supervisor.channels.networks.matrix.content import Content, edit_content, file_content, placed, text_content
from supervisor.channels.networks.matrix.login import sign_in, start_encryption
from supervisor.channels.networks.matrix.messages import MatrixFile, MatrixReader, parsed
from supervisor.channels.networks.matrix.network import Matrix, MatrixConfig
from supervisor.channels.networks.matrix.rooms import Rooms
from supervisor.channels.networks.matrix.timeline import Timeline
from supervisor.channels.text.breaks import units
from supervisor.channels.text.rich import Rich

_CLIENT_API_1 = "/_matrix/client/v1"
_MEDIA_ADDRESS = re.compile(r"mxc://([\w\[][\w.:\[\]-]*/[\w-]+)", re.ASCII)
_PINS = "m.room.pinned_events"
# An event holds 65,536 bytes. An edit carries its text twice, and encryption adds a third.
_CONTENT_BYTES = 22_000
_UNREACHABLE = (aiohttp.ClientError, OSError, ProxyError, ProxyConnectionError, ProxyTimeoutError)


class MatrixConnector(Connector[MatrixConfig]):
    _client: Client
    _rooms: Rooms

    def classify(self, error: Exception) -> NetworkError | None:
        # Its transaction id makes it safe to repeat a request whose answer was lost.
        if isinstance(error, _UNREACHABLE):
            return TryLater(f"the homeserver cannot be reached: {str(error) or 'no answer in time'}")
        return None

    def size(self, text: Rich) -> int:
        return max(units(text.text), len(json.dumps(text_content(text))) * Matrix.text_limit // _CONTENT_BYTES)

    async def check(self) -> str:
        async with aclosing(self._new_client()) as client:
            await sign_in(client, self.config, self.account.folder)
            return str(client.user_id)

    async def run(self, inbox: EventSink) -> None:
        # nio warns of each event that it cannot parse or decrypt, with its content.
        logging.getLogger("nio").setLevel(logging.CRITICAL)
        async with aclosing(self._new_client()) as client:
            await sign_in(client, self.config, self.account.folder)
            self._client, self._rooms = client, Rooms(client, self.config)
            reader = MatrixReader(client, self._rooms, self.config)
            await start_encryption(client, self.config, self.account.folder)
            await Timeline(client, self._rooms, reader, self.account.folder).follow(inbox)

    async def send(self, posting: Posting, text: Rich) -> str:
        return await self._post(await self._room(posting.to), posting, text_content(text))

    async def send_file(self, posting: Posting, file: File) -> str:
        room_id, data, keys = await self._room(posting.to), file.data, None
        if self._client.room(room_id).encrypted:
            data, keys = await asyncio.to_thread(encrypt_attachment, data)
        mime_type = "application/octet-stream" if keys else file.mime_type
        upload = await self._client.open("POST", "/_matrix/media/v3/upload", io.BytesIO(data), mime_type)
        return await self._post(room_id, posting, file_content(file, (await upload.json())["content_uri"], keys))

    async def download(self, media: Media, max_bytes: int) -> bytes:
        file = msgspec.json.decode(media.ref, type=MatrixFile)
        if not (address := _MEDIA_ADDRESS.fullmatch(file.url)):
            raise Rejected("its address is not that of a file on a homeserver")
        async with await self._client.open("GET", f"{_CLIENT_API_1}/media/download/{address[1]}") as response:
            data = await read_file(response, max_bytes)
        if not file.key:
            return data
        try:
            key, digest = file.key["k"], file.hashes["sha256"]
            return bytes(await asyncio.to_thread(decrypt_attachment, data, key, digest, file.iv))
        except (EncryptionError, KeyError, TypeError, ValueError):
            raise Rejected("it could not be decrypted") from None

    async def edit(self, at: Address, message_id: str, text: Rich) -> None:
        await self._client.put_event(await self._room(at), "m.room.message", edit_content(message_id, text))

    async def delete(self, at: Address, message: MessageRef) -> None:
        await self._client.call("PUT", "rooms", await self._room(at), "redact", message.id, uuid4().hex, body={})

    async def react(self, at: Address, message: MessageRef, emoji: str, remove: bool) -> None:
        room_id = await self._room(at)
        path = ("rooms", room_id, "relations", message.id, "m.annotation", "m.reaction")
        given = (await self._client.call("GET", *path, api=_CLIENT_API_1, limit=100))["chunk"]
        ours = {
            e["content"]["m.relates_to"].get("key"): e["event_id"] for e in given if e["sender"] == self._client.user_id
        }
        if remove:
            for key in ours.keys() & {emoji} if emoji else ours:
                await self.delete(at, MessageRef(ours[key]))
        elif emoji not in ours:  # The homeserver would refuse it twice.
            relation = {"rel_type": "m.annotation", "event_id": message.id, "key": emoji}
            await self._client.put_event(room_id, "m.reaction", {"m.relates_to": relation})

    async def pin(self, at: Address, message: MessageRef, remove: bool) -> None:
        path, pinned = ("rooms", await self._room(at), "state", _PINS), []
        try:
            pinned = (await self._client.call("GET", *path)).get("pinned", [])
        except Refused as refusal:
            if refusal.code != "M_NOT_FOUND":
                raise
        others = [each for each in pinned if each != message.id]
        await self._client.call("PUT", *path, body={"pinned": others if remove else [*others, message.id]})

    async def read(self, at: Address, limit: int, before: str | None) -> list[PastMessage]:
        client, room_id = self._client, await self._room(at)
        only_messages = json.dumps({"types": ["m.room.message", "m.room.encrypted"]})
        query: dict[str, Any] = {"dir": "b", "limit": limit, "filter": only_messages}
        if before:
            query["from"] = (await client.call("GET", "rooms", room_id, "context", before, limit=0))["start"]
        if at.thread_id:
            path = ("rooms", room_id, "relations", at.thread_id, "m.thread")
            page = await client.call("GET", *path, api=_CLIENT_API_1, **query)
        else:
            page = await client.call("GET", "rooms", room_id, "messages", **query)
        found = filter(None, (parsed(client.decrypted(room_id, event)) for event in reversed(page["chunk"])))
        return [PastMessage(each.event_id, each.sender, each.summary, each.origin_server_ts) for each in found]

    async def typing(self, at: Address, active: bool) -> None:
        body = {"typing": active, "timeout": 30_000}
        await self._client.call("PUT", "rooms", await self._room(at), "typing", self._client.user_id, body=body)

    async def mark_read(self, at: Address, message: MessageRef) -> None:
        await self._client.call("POST", "rooms", await self._room(at), "receipt", "m.read", message.id, body={})

    def _new_client(self) -> Client:
        return Client(self.config.homeserver or "", self.account.folder, self.config.proxy)

    async def _room(self, at: Address) -> str:
        return await self._rooms.find(at.chat_id)

    async def _post(self, room_id: str, posting: Posting, content: Content) -> str:
        return await self._client.put_event(room_id, "m.room.message", placed(content, posting), posting.key)


CONNECTOR = MatrixConnector
