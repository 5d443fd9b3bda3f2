"""Posts an agent's request to its provider with the key added, and relays the reply's bytes."""

import time
from collections.abc import Awaitable, Callable
from email.utils import parsedate_to_datetime

import httpx2
import trio

from agentproc.protocol.frames import CallFailed
from agentproc.protocol.models import ModelRefusal
from supervisor.logs.secrets import SECRETS

_CONNECT_SECONDS = 20
_PROBE_SECONDS = 2
_MAX_REFUSAL_BYTES = 64 * 1024


def new_client(transport: httpx2.AsyncBaseTransport | None = None) -> httpx2.AsyncClient:
    # With no cap on connections, one agent's slow calls cannot use up another's.
    limits = httpx2.Limits(max_connections=None, max_keepalive_connections=32, keepalive_expiry=60)
    direct = dict.fromkeys(("all://localhost", "all://127.0.0.1", "all://[::1]"))
    timeout = httpx2.Timeout(None, connect=_CONNECT_SECONDS)
    return httpx2.AsyncClient(transport=transport, limits=limits, timeout=timeout, mounts=direct)


async def relay(
    client: httpx2.AsyncClient,
    request: httpx2.Request,
    silence_seconds: float,
    send: Callable[[bytes], Awaitable[None]],
) -> ModelRefusal | None:
    host = request.url.netloc.decode()
    try:
        with trio.fail_after(silence_seconds) as silence:
            response = await client.send(request, stream=True, follow_redirects=False)
            try:
                if not response.is_success:
                    return await _refusal(response)
                async for chunk in response.aiter_bytes():
                    silence.relative_deadline = silence_seconds
                    await send(chunk)
            finally:
                with trio.move_on_after(1, shield=True):
                    await response.aclose()
    except trio.TooSlowError:
        raise CallFailed(f"{host} sent nothing for {silence_seconds:g} s", "silent") from None
    except httpx2.HTTPError as error:
        raise CallFailed(
            SECRETS.mask(f"the connection to {host} failed: {error or type(error).__name__}"), "network"
        ) from None
    return None


async def answers(client: httpx2.AsyncClient, url: str, headers: dict[str, str]) -> bool:
    """Whether a server is up and ready."""
    try:
        async with client.stream("GET", url, headers=headers, timeout=_PROBE_SECONDS) as response:
            return response.is_success
    except (httpx2.HTTPError, httpx2.InvalidURL):
        return False


async def _refusal(response: httpx2.Response) -> ModelRefusal:
    body = b""
    async for chunk in response.aiter_bytes():
        body += chunk
        if len(body) > _MAX_REFUSAL_BYTES:
            break
    # Some providers quote the key that they refuse.
    masked = SECRETS.mask(body.decode(errors="replace"))[:_MAX_REFUSAL_BYTES].encode()
    return ModelRefusal(response.status_code, masked, _retry_after(response.headers))


def _retry_after(headers: httpx2.Headers) -> float | None:
    try:
        if "retry-after-ms" in headers:
            return float(headers["retry-after-ms"]) / 1000
        value = headers["retry-after"]
        return float(value) if value[:1].isdigit() else parsedate_to_datetime(value).timestamp() - time.time()
    except (KeyError, ValueError):
        return None
