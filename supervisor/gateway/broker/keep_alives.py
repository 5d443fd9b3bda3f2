"""Tells a provider's content from what it sends only to keep the connection open."""

import msgspec

from agentproc.shared.model_apis import APIS

_CONTENT_KEYS = frozenset(key for api in APIS.values() for key in api.content_keys)
# What even an empty delta repeats.
_LABEL_KEYS = frozenset(("id", "type", "role", "model", "format", "status", "finish_reason", "obfuscation"))
# No keep-alive is this long, so such a line counts while it is still arriving.
_LONG_LINE_BYTES = 64 * 1024


class ContentDetector:
    """Reads one response's body: server-sent events, lines of JSON, or anything else."""

    def __init__(self, content_type: str) -> None:
        self._is_event_stream = "event-stream" in content_type
        self._unfinished = b""  # the start of the line that is arriving

    def feed(self, chunk: bytes) -> bool:
        """Whether the chunk brings the answer any further."""
        *lines, unfinished = (self._unfinished + chunk).replace(b"\r", b"\n").split(b"\n")
        self._unfinished = unfinished[:_LONG_LINE_BYTES]
        if len(unfinished) > _LONG_LINE_BYTES and not chunk.isspace():
            lines.append(unfinished)
        return any(map(self._is_content, lines))

    def _is_content(self, line: bytes) -> bool:
        is_data = line.startswith(b"data:")
        if not is_data and (self._is_event_stream or line.startswith((b":", b"event:")) or not line.strip()):
            return False
        if len(line) >= _LONG_LINE_BYTES:
            return True
        try:
            event = msgspec.json.decode(line.removeprefix(b"data:"))
            if isinstance(event, dict):
                return event.get("type") != "ping" and any(_has_text(event.get(key)) for key in _CONTENT_KEYS)
        except (ValueError, RecursionError):
            pass
        return not is_data  # It is part of a body that is not streamed.


def _has_text(value: object) -> bool:
    if isinstance(value, dict):
        return any(_has_text(inner) for key, inner in value.items() if key not in _LABEL_KEYS)
    if isinstance(value, list):
        return any(map(_has_text, value))
    return isinstance(value, str) and bool(value)
