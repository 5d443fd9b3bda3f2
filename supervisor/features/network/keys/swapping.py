"""Putting keys in place of their stand-ins in a request, and stand-ins in place of keys in the response."""

import base64
import json
from collections.abc import Iterable
from contextlib import suppress
from urllib.parse import quote, quote_plus

from supervisor.features.network.keys.requests import Key, stand_in

# A value that is shorter, such as a user's name, would also be found in ordinary words.
_SHORTEST_HIDDEN = 8
# A service may store or publish these, as it may a body, so they get no key.
_SHOWN_TO_OTHERS = (b"host", b"user-agent", b"referer", b"content-disposition", b"content-type", b"title", b"message")


class Swap:
    """For one request and its response."""

    def __init__(self, added: Iterable[Key], hidden: Iterable[Key]) -> None:
        self._keys = [(stand_in(key.variable).encode(), key.value) for key in added]
        self._hidden = {
            form.encode(): stand_in(key.variable).encode()
            for key in hidden
            if len(key.value) >= _SHORTEST_HIDDEN
            for form in _forms(key.value)
        }
        self._held = b""

    def in_target(self, target: bytes) -> bytes:
        path, mark, query = target.partition(b"?")
        for placeholder, value in self._keys:
            path = path.replace(placeholder, quote(value, safe=":@").encode())
            query = query.replace(placeholder, quote(value, safe="").encode())
        return path + mark + query

    def in_header(self, name: bytes, text: bytes) -> bytes:
        if name.lower() in _SHOWN_TO_OTHERS:
            return text
        scheme, _, encoded = text.partition(b" ")
        if scheme.lower() == b"basic":
            with suppress(ValueError):
                login = base64.b64decode(encoded, validate=True)
                if (real := self._with_keys(login)) != login:
                    self._hidden[base64.b64encode(real)] = encoded
                    return scheme + b" " + base64.b64encode(real)
        return self._with_keys(text)

    def hide(self, data: bytes) -> bytes:
        for form in sorted(self._hidden, key=len, reverse=True):
            data = data.replace(form, self._hidden[form])
        return data

    def hide_in_stream(self, chunk: bytes) -> bytes:
        """An end that may be the start of a key is held for the next chunk. An empty chunk ends the stream."""
        data = self._held + chunk
        held = self._unfinished(data) if chunk else 0
        self._held = data[len(data) - held :]
        return self.hide(data[: len(data) - held])

    def _unfinished(self, data: bytes) -> int:
        """The length of the longest end that begins a key, and that no whole key overlaps."""
        whole = max((data.rfind(form) + len(form) for form in self._hidden if form in data), default=0)
        tail = data[whole:]
        sizes = (size for form in self._hidden for size in range(1, len(form)) if tail.endswith(form[:size]))
        return max(sizes, default=0)

    def _with_keys(self, text: bytes) -> bytes:
        for placeholder, value in self._keys:
            text = text.replace(placeholder, value.encode())
        return text


def _forms(value: str) -> set[str]:
    """How a server may write it back."""
    in_json = json.dumps(value)[1:-1]
    in_url = (quote(value), quote(value, safe=""), quote(value, safe=":@"), quote_plus(value))
    return {value, in_json, in_json.replace("/", "\\/"), *in_url, base64.b64encode(value.encode()).decode()}
