"""JSON-RPC to the HTTP daemon of a signal-cli that the owner runs."""

import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import aiohttp

from supervisor.channels.errors import AccountFailed
from supervisor.channels.networks.signal.daemons import Json, OnEvent, encoded_call

_SILENCE_SECONDS = 60  # the daemon writes a comment every 15 s


class HttpDaemon:
    def __init__(self, session: aiohttp.ClientSession, number: str, on_event: OnEvent) -> None:
        self._session = session
        self._number = number
        self._on_event = on_event

    @classmethod
    @asynccontextmanager
    async def reached(cls, url: str, number: str, on_event: OnEvent) -> AsyncIterator["HttpDaemon"]:
        timeout = aiohttp.ClientTimeout(connect=15)
        async with aiohttp.ClientSession(f"{url}/api/v1/", timeout=timeout, raise_for_status=_expect_ok) as session:
            yield cls(session, number, on_event)

    async def call(self, method: str, params: Json) -> Json:
        request = encoded_call(1, method, params | {"account": self._number})
        async with self._session.post("rpc", data=request, headers={"Content-Type": "application/json"}) as response:
            return await response.json()  # type: ignore[no-any-return]

    async def listen(self) -> None:
        timeout = aiohttp.ClientTimeout(connect=15, sock_read=_SILENCE_SECONDS)
        options: Json = {"params": {"account": self._number}, "timeout": timeout, "read_bufsize": 2**20}
        async with self._session.get("events", **options) as response:
            async for line in response.content:
                if line.startswith(b"data:") and line.endswith(b"\n"):
                    self._on_event(json.loads(line.removeprefix(b"data:")))


async def _expect_ok(response: aiohttp.ClientResponse) -> None:
    if response.status == 404:
        raise AccountFailed("its httpUrl is not that of `signal-cli daemon --http`")
    response.raise_for_status()
