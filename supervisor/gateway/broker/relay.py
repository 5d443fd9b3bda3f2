"""Posts an agent's request to its provider with the key added, and relays the reply's bytes."""

import time
from collections.abc import Awaitable, Callable

import trio

from agentproc.protocol.frames import CallFailed
from agentproc.protocol.models import ModelRefusal
from supervisor.base.logs.secrets import SECRETS
from supervisor.gateway.broker.client import HttpClient, Outgoing, Response, TransportError
from supervisor.gateway.broker.keep_alives import ContentDetector

_PROBE_SECONDS = 2
_MAX_REFUSAL_BYTES = 64 * 1024
_QUOTED_CHARS = 200


async def relay(
    client: HttpClient, request: Outgoing, silence_seconds: float, send: Callable[[bytes], Awaitable[None]]
) -> ModelRefusal | None:
    """Fails once no content has come for `silence_seconds`, however many keep-alives have."""
    has_kept_alive = False
    try:
        with trio.fail_after(silence_seconds) as silence:
            async with client.open(request) as response:
                if not response.is_success:
                    return await _refusal(response)
                content = ContentDetector(response.headers.get("content-type", ""))
                while chunk := await response.read_some():
                    has_kept_alive = not content.feed(chunk)
                    if not has_kept_alive:
                        silence.relative_deadline = silence_seconds
                    await send(chunk)
    except trio.TooSlowError:
        what = "nothing but keep-alives" if has_kept_alive else "nothing"
        raise CallFailed(f"{request.host} sent {what} for {silence_seconds:g} s", "silent") from None
    except TransportError as error:
        raise CallFailed(SECRETS.mask(f"the connection to {request.host} failed: {error}"), "network") from None
    return None


async def fetch_whole(client: HttpClient, request: Outgoing, silence_seconds: float, max_bytes: int) -> bytes:
    """The body of an answer that is not streamed. A refusal is a `CallFailed`."""
    body = bytearray()

    async def collect(chunk: bytes) -> None:
        body.extend(chunk)
        if len(body) > max_bytes:
            raise CallFailed(f"{request.host} answered with more than {max_bytes >> 20} MiB")

    if refusal := await relay(client, request, silence_seconds, collect):
        quoted = " ".join(refusal.body.decode(errors="replace").split())[:_QUOTED_CHARS]
        raise CallFailed(f"{request.host} answered HTTP {refusal.status}: {quoted}")
    return bytes(body)


async def answers(client: HttpClient, url: str, headers: dict[str, str]) -> bool:
    """Whether a server is up and ready."""
    try:
        with trio.fail_after(_PROBE_SECONDS):
            async with client.open(Outgoing("GET", url, headers)) as response:
                return response.is_success
    except (TransportError, trio.TooSlowError):
        return False


async def _refusal(response: Response) -> ModelRefusal:
    body = b""
    while len(body) <= _MAX_REFUSAL_BYTES and (chunk := await response.read_some()):
        body += chunk
    # Some providers quote the key that they refuse.
    masked = SECRETS.mask(body.decode(errors="replace"))[:_MAX_REFUSAL_BYTES].encode()
    return ModelRefusal(response.status, masked, _retry_after(response.headers))


def _retry_after(headers: dict[str, str]) -> float | None:
    from email.utils import parsedate_to_datetime

    try:
        if "retry-after-ms" in headers:
            return float(headers["retry-after-ms"]) / 1000
        value = headers["retry-after"]
        return float(value) if value[:1].isdigit() else parsedate_to_datetime(value).timestamp() - time.time()
    except (KeyError, ValueError):
        return None
