"""An HTTP client for Telegram's Bot API: https://core.telegram.org/bots/api#making-requests."""

import asyncio
import json
import re
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote

import aiohttp
import msgspec
from yarl import URL

from supervisor.base.chat_events import File
from supervisor.base.proxies import environment_proxy, is_socks, proxy_url
from supervisor.channels.errors import (
    AccountFailed,
    FormatRefused,
    NetworkError,
    OutcomeUnknown,
    Rejected,
    TooLarge,
    TryLater,
)
from supervisor.channels.networks._web import classify_transport, read_file

T = TypeVar("T")

TRANSFER_SECONDS = 240
_CONNECT_SECONDS = 10
_CONFLICT_PAUSE_SECONDS = 5
_FORMAT_REFUSAL = re.compile(r"entit|url", re.IGNORECASE)


class MethodNotFound(TryLater):
    """Status 404: `apiRoot` is wrong, or is a relay that lacks the method."""

    def __init__(self) -> None:
        super().__init__("the Bot API was not found; check apiRoot")


class ChatMigrated(Rejected):
    """The group has become a supergroup, with another id."""

    def __init__(self, new_chat_id: int) -> None:
        super().__init__(f"Group migrated to supergroup. New chat id: {new_chat_id}")
        self.new_chat_id = str(new_chat_id)


class _ResponseParameters(msgspec.Struct):
    migrate_to_chat_id: int | None = None
    retry_after: float | None = None


class _Response(msgspec.Struct):
    ok: bool = True
    result: Any = None
    error_code: int | None = None
    description: str | None = None
    parameters: _ResponseParameters | None = None


class BotApi:
    """Owns one bot's connections. Every failure is raised as a `NetworkError`, and nothing is retried."""

    def __init__(self, root: str, token: str, timeout: float, proxy: str | None) -> None:
        self._root = root
        self._token = token
        self._timeout = timeout
        self._socks_errors: tuple[type[Exception], ...] = ()
        try:
            # aiohttp's `trust_env` would look the proxy up in a thread for each request.
            self._session = self._open_session(proxy_url(proxy) if proxy else environment_proxy(root))
        except ValueError as problem:
            raise AccountFailed(f"its apiRoot or its proxy cannot be used: {problem}") from None

    async def close(self) -> None:
        await self._session.close()

    async def call(
        self, method: str, parameters: Mapping[str, object], result_type: type[T], timeout: float | None = None
    ) -> T:
        """Parameters that are None are left out, and a `File` is uploaded."""
        url = f"{self._root}/bot{self._token}/{method}"
        async with self._request("POST", url, timeout or self._timeout, _form(parameters)) as response:
            status, body = response.status, await response.read()
        succeeded = 200 <= status < 300
        try:
            # msgspec's own parser would refuse a whole batch of updates for half a surrogate pair in one of them.
            answer = msgspec.convert(json.loads(body.decode(errors="replace")), _Response, strict=False)
            if succeeded and answer.ok:
                return msgspec.convert(answer.result, result_type, strict=False)
        except (ValueError, msgspec.ValidationError):
            if succeeded:
                raise OutcomeUnknown(f"the answer to {method} is not the Bot API's; check apiRoot") from None
            answer = _Response()  # a proxy's error page
        raise _error_for(answer.error_code or status, answer)

    async def download(self, file_path: str, max_bytes: int) -> bytes:
        """The content at a `file_path` from `getFile`. Raises `TooLarge` as soon as it is known to be larger."""
        if local := self._local_file(file_path):
            return await asyncio.to_thread(_read_local, local, max_bytes)
        url = f"{self._root}/file/bot{self._token}/{quote(file_path)}"
        async with self._request("GET", url, TRANSFER_SECONDS) as response:
            if response.status in (401, 404):
                raise Rejected("Telegram no longer has it")
            return await read_file(response, max_bytes)

    def _local_file(self, file_path: str) -> Path | None:
        """A server run with `--local` names a file on this machine, in a folder that is named after the token."""
        if not file_path.startswith("/"):
            return None
        path = Path(file_path).resolve()
        return path if self._token in path.parts and path.is_file() else None

    @asynccontextmanager
    async def _request(
        self, method: str, url: str, seconds: float, body: aiohttp.FormData | None = None
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        timeout = aiohttp.ClientTimeout(total=_CONNECT_SECONDS + seconds, connect=_CONNECT_SECONDS)
        try:
            async with self._session.request(method, url, data=body, timeout=timeout, allow_redirects=False) as reply:
                yield reply
        except self._socks_errors as error:
            raise TryLater(f"its proxy is out of reach: {error}") from None
        except (aiohttp.ClientError, OSError) as error:
            raise classify_transport(error, "Telegram") or OutcomeUnknown(str(error)) from None

    def _open_session(self, proxy: str | None) -> aiohttp.ClientSession:
        if not (proxy and is_socks(proxy)):
            return aiohttp.ClientSession(proxy=URL(proxy) if proxy else None)
        import aiohttp_socks  # Few accounts need it.

        self._socks_errors = (
            aiohttp_socks.ProxyError,
            aiohttp_socks.ProxyConnectionError,
            aiohttp_socks.ProxyTimeoutError,
        )
        connector = aiohttp_socks.ProxyConnector.from_url(proxy)
        return aiohttp.ClientSession(connector=connector)


def _form(parameters: Mapping[str, object]) -> aiohttp.FormData:
    form = aiohttp.FormData(quote_fields=False)
    for name, value in parameters.items():
        if isinstance(value, File):
            form.add_field(name, value.data, filename=" ".join(value.name.split()), content_type=value.mime_type)
        elif value is not None:
            form.add_field(name, value if isinstance(value, str) else msgspec.json.encode(value).decode())
    return form


def _error_for(status: int, answer: _Response) -> NetworkError:
    description = answer.description or f"Telegram answers with status {status}"
    parameters = answer.parameters or _ResponseParameters()
    if parameters.migrate_to_chat_id:
        return ChatMigrated(parameters.migrate_to_chat_id)
    if parameters.retry_after or status == 429:
        return TryLater("Telegram asks for a pause", parameters.retry_after or 0)
    if status == 413 or "Too Large" in description:
        return Rejected("it is too large for Telegram")
    match status:
        case 400:
            reason = description.removeprefix("Bad Request: ").capitalize()
            return FormatRefused(reason) if _FORMAT_REFUSAL.search(reason) else Rejected(reason)
        case 401:
            return AccountFailed("Telegram refuses its botToken; get a new one from @BotFather")
        case 403:
            return Rejected(description)
        case 404:
            return MethodNotFound()
        case 409 if "webhook" in description:
            return TryLater("a webhook is set for this bot", _CONFLICT_PAUSE_SECONDS)
        case 409:
            reason = "another program is using this bot; stop it (a running OpenClaw, perhaps)"
            return TryLater(reason, _CONFLICT_PAUSE_SECONDS)
    return OutcomeUnknown(description)


def _read_local(path: Path, max_bytes: int) -> bytes:
    try:
        if path.stat().st_size > max_bytes:
            raise TooLarge
        return path.read_bytes()
    except OSError as error:
        raise Rejected(f"the Bot API server's copy cannot be read: {error.strerror}") from None
