"""Reading state files that OpenClaw, the owner or the agent's own commands may have written."""

import json
from datetime import UTC, datetime
from typing import Any, TypeVar

import msgspec

T = TypeVar("T")

UNREADABLE_JSON = (ValueError, msgspec.DecodeError, RecursionError)


def decode_json(data: bytes | msgspec.Raw, decoder: "msgspec.json.Decoder[T]") -> T:
    """Decode JSON, with the halves of surrogate pairs that JavaScript leaves when it cuts a string."""
    try:
        return decoder.decode(data)
    except UNREADABLE_JSON:
        return decoder.decode(well_formed(json.loads(bytes(data).decode("utf-8-sig", "replace"))))


def well_formed(value: Any) -> bytes:
    """`value` as JSON, with U+FFFD for each lone surrogate."""
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace").encode()


def iso_now() -> str:
    """The time as JavaScript writes it."""
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def epoch_ms(value: object) -> int:
    """A stored time, whether epoch milliseconds or ISO text; 0 for anything else."""
    try:
        if isinstance(value, str):
            return round(datetime.fromisoformat(value).timestamp() * 1000)
        return int(value) if isinstance(value, int | float) and 0 < value < 2**53 else 0
    except (ValueError, OverflowError):
        return 0
