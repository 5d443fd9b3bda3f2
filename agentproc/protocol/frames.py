"""The wire format between our processes: calls and their answers, as length-prefixed msgpack.

Nothing here imports Trio, so that the command line can speak it and still start quickly.
"""

from collections.abc import Iterator
from functools import cache
from typing import Any, Generic, Literal, TypeVar, get_args, get_origin

import msgspec

MAX_FRAME_BYTES = 64 * 1024 * 1024
_HEADER_BYTES = 4
_MAX_FAILURE_CHARS = 64 * 1024

ItemT = TypeVar("ItemT")
ResultT = TypeVar("ResultT")

# Why a call failed. The Control UI's API shows these values, and outcomes store them, so none may be renamed.
FailureKind = Literal[
    "error",  # anything else, bugs included
    "closed",  # the other process went away
    "unknown",  # it has no handler for the request
    "invalid",  # the request is wrong
    "denied",  # by policy
    "refused",  # a worker cannot start until the owner fixes the cause
    "unavailable",  # an agent, a model or a service is not there now
    "timeout",
    "crashed",  # the agent died during the run
    "loop",  # the model kept repeating a tool call
    "ceiling",  # the turn used as many tokens as it may without asking
    "empty",  # the model said nothing, even when asked again
    "conflict",  # a file has changed since it was read
    "stuck",  # a parser ran out of time
    "unknown-session",
    "stale-page",  # the transcript was replaced between two pages
    "budget",  # a spending limit was reached
    "budget_again",  # likewise, and the owner has been told
    # From a model's provider:
    "overflow",  # the request does not fit the context window
    "rate_limit",
    "auth",
    "billing",
    "forbidden",  # the key is good, but not for this model, or not again today
    "not_found",
    "filtered",
    "server",
    "network",
    "silent",  # it sent nothing for too long
    # From a chat network:
    "later",  # nothing was done, so it is safe to try again
    "unknown-outcome",
    "rejected",
    "account-failed",
]


class Request(msgspec.Struct, Generic[ItemT, ResultT]):
    """A call that streams any number of `ItemT` and ends in one `ResultT`. Its class name is its name on the wire."""


class CallFailed(Exception):
    """A call ended without a result. `str()` is fit to show a person; `kind` is for code to branch on."""

    def __init__(self, message: str, kind: FailureKind = "error", retry_after: float | None = None) -> None:
        super().__init__(message)
        self.kind: FailureKind = kind
        self.retry_after = retry_after  # seconds, if whoever refused asked for a pause


class LinkClosed(CallFailed):
    """The other process went away."""

    def __init__(self, message: str = "the other process closed its connection") -> None:
        super().__init__(message, "closed")


class ProtocolError(Exception):
    """The other process sent something that is not a frame, or not the frame that was due."""


def describe_unexpected(error: Exception) -> str:
    """What to tell a caller of an error that nobody foresaw. On a full disk, the log cannot say more."""
    if isinstance(error, OSError) and error.strerror:
        return f"the system reported an error: {error.strerror}; see `clawherd logs`"
    return f"internal error ({type(error).__name__}); see `clawherd logs`"


class _Frame(msgspec.Struct, array_like=True, gc=False):
    call_id: int


class Call(_Frame, tag=0):
    name: str
    body: msgspec.Raw


class Item(_Frame, tag=1):
    body: msgspec.Raw


class Done(_Frame, tag=2):
    body: msgspec.Raw


class Failed(_Frame, tag=3):
    kind: FailureKind
    message: str
    retry_after: float | None = None

    def __post_init__(self) -> None:
        """It must fit in a frame whatever it quotes, such as a name that is not UTF-8: or the process would end."""
        self.message = self.message[:_MAX_FAILURE_CHARS].encode(errors="replace").decode()


class Cancel(_Frame, tag=4):
    pass


Frame = Call | Item | Done | Failed | Cancel

_encode = msgspec.msgpack.Encoder().encode
_decode_frame = msgspec.msgpack.Decoder(Frame).decode


def pack(value: object) -> msgspec.Raw:
    return msgspec.Raw(_encode(value))


def unpack(body: msgspec.Raw | bytes, expected: Any) -> Any:
    try:
        return decoder_for(expected).decode(body)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise ProtocolError(f"malformed message: {error}") from None


@cache
def decoder_for(expected: Any) -> msgspec.msgpack.Decoder[Any]:
    return msgspec.msgpack.Decoder(expected)


@cache
def answer_types(request_type: type) -> tuple[Any, Any]:
    """The item and result types that a `Request` subclass declares."""
    (base,) = (base for base in request_type.__orig_bases__ if get_origin(base) is Request)  # type: ignore[attr-defined]
    item, result = get_args(base)
    return item, result


def encode_frame(frame: Frame) -> bytes:
    payload = _encode(frame)
    if len(payload) > MAX_FRAME_BYTES:
        raise CallFailed(f"a message of {len(payload) >> 20} MiB is over the limit of {MAX_FRAME_BYTES >> 20} MiB")
    return len(payload).to_bytes(_HEADER_BYTES) + payload


class FrameReader:
    """Turns received bytes into frames. An oversized frame is refused by its header, before it is buffered."""

    def __init__(self) -> None:
        self._buffer = bytearray()

    def feed(self, data: bytes) -> Iterator[Frame]:
        buffer = self._buffer
        buffer += data
        while len(buffer) >= _HEADER_BYTES:
            size = int.from_bytes(buffer[:_HEADER_BYTES])
            if size > MAX_FRAME_BYTES:
                raise ProtocolError(f"a frame of {size} bytes is over the limit of {MAX_FRAME_BYTES}")
            end = _HEADER_BYTES + size
            if len(buffer) < end:
                return
            payload = buffer[_HEADER_BYTES:end]
            del buffer[:end]
            try:
                frame: Frame = _decode_frame(payload)
            except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
                raise ProtocolError(f"malformed frame: {error}") from None
            yield frame
