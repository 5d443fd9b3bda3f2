"""JSON5 text as a tree that knows where each value is written, for messages and for editing in place.

`json5` reports no positions and takes about 10 ms a KB, so it reads only the scalars that plain JSON lacks.
"""

import re
from collections.abc import Iterator
from typing import Any, NoReturn, cast

import msgspec

from supervisor.config.problems import ConfigError, Problem

MAX_DEPTH = 64
MAX_VALUES = 50_000
_MAX_JSON5_SCALAR = 16_384

_GAP = re.compile(r"(?>(?:[\s\ufeff]++|//[^\r\n\u2028\u2029]*+|/\*.*?\*/)*)", re.DOTALL)
_TOKEN = re.compile(
    r"""[{}\[\]:,]|"(?>(?:[^"\\\r\n]++|\\\r\n|\\.)*)"|'(?>(?:[^'\\\r\n]++|\\\r\n|\\.)*)'|[^\s{}\[\]:,"'/]++""",
    re.DOTALL,
)
# By the first sign of what could not be read.
_SLIPS = {
    "\u201c\u201d\u201e\u2018\u2019": 'these are typographic quotes; use plain ones (")',
    "#": "a comment begins with //, and text needs quotes",
    "\"'": "this text has an escape that is not valid; write a backslash as two",
}
_PLAIN_KEY = re.compile(r"(?!\d)[\w$]+")


class Document(msgspec.Struct, frozen=True):
    path: str
    text: str

    def line(self, offset: int) -> int:
        return self.text.count("\n", 0, offset) + 1


class Node(msgspec.Struct):
    """A value. That of an object is a dict of nodes, and that of an array a list of them."""

    document: Document
    start: int
    end: int
    value: Any
    entry_start: int  # of its key, if it has one
    comma: int | None = None  # the offset of the comma that follows it
    repeated: bool = False  # it replaces an earlier value of the same key
    included_by: "Node | None" = None  # the object whose `$include` it stands for

    def children(self) -> Iterator[tuple[str, "Node"]]:
        if isinstance(self.value, dict):
            yield from self.value.items()
        elif isinstance(self.value, list):
            yield from ((str(index), item) for index, item in enumerate(self.value))

    def child(self, key: str) -> "Node | None":
        if isinstance(self.value, list) and key.isdecimal() and len(key) < 10 and int(key) < len(self.value):
            return cast(Node, self.value[int(key)])
        return self.value.get(key) if isinstance(self.value, dict) else None

    def plain(self) -> Any:
        if isinstance(self.value, dict):
            return {key: child.plain() for key, child in self.value.items()}
        return [item.plain() for item in self.value] if isinstance(self.value, list) else self.value

    def problem(self, path: str, message: str) -> Problem:
        return Problem(path, message, file=self.document.path, line=self.document.line(self.entry_start))


def parse(document: Document) -> Node:
    """Raises `ConfigError`, which never quotes the text: it may be a secret."""
    return _Parser(document).whole()


class _Parser:
    def __init__(self, document: Document) -> None:
        self._document = document
        self._keys: list[str] = []
        self._start = self._end = self._previous_end = 0
        self._token = ""
        self._values = 0

    def whole(self) -> Node:
        self._advance()
        if not self._token:
            self._fail("the file holds no value; the least is {}")
        node = self._value()
        if self._token:
            self._fail("there is more text after the end; check for a closing bracket too many")
        return node

    def _advance(self) -> None:
        text = self._document.text
        self._previous_end = self._end
        self._start = self._end = _GAP.match(text, self._end).end()  # type: ignore[union-attr]
        match = _TOKEN.match(text, self._start)
        if match:
            self._end = match.end()
        elif self._start < len(text):
            unclosed = "comment" if text[self._start] == "/" else "string"
            self._fail(f"this {unclosed} is not closed, or the text around it needs quotes")
        self._token = text[self._start : self._end]

    def _value(self) -> Node:
        start, opening = self._start, self._token
        self._values += 1
        if self._values > MAX_VALUES:
            self._fail(f"the file holds more values than the limit of {MAX_VALUES:,}")
        if opening in ("{", "["):
            if len(self._keys) >= MAX_DEPTH:
                self._keys.clear()
                self._fail(f"values are nested deeper than the limit of {MAX_DEPTH}")
            self._advance()
            value = self._members() if opening == "{" else self._items()
        else:
            value = self._scalar(opening, "a value; text needs quotes")
        self._advance()
        return Node(self._document, start, self._previous_end, value, start)

    def _members(self) -> dict[str, Node]:
        members: dict[str, Node] = {}
        while self._token != "}":
            start, key = self._start, self._key()
            self._advance()
            if self._token != ":":
                self._expected('":" after the key')
            self._advance()
            node = self._entry(key, "}")
            node.entry_start, node.repeated = start, key in members
            members[key] = node
        return members

    def _items(self) -> list[Node]:
        items: list[Node] = []
        while self._token != "]":
            items.append(self._entry(str(len(items)), "]"))
        return items

    def _entry(self, key: str, closing: str) -> Node:
        self._keys.append(key)
        node = self._value()
        if self._token == ",":
            node.comma = self._start
            self._advance()
        elif self._token != closing:
            self._start = self._previous_end
            self._expected(f'"," or "{closing}" after this value')
        self._keys.pop()
        return node

    def _key(self) -> str:
        if _PLAIN_KEY.fullmatch(self._token):
            return self._token
        expected = 'a key or "}"; a key with other signs than letters, digits and _ needs quotes'
        if self._token[:1] in ('"', "'"):
            return str(self._scalar(self._token, expected))
        return str(next(iter(self._scalar(f"{{{self._token}:0}}", expected))))

    def _scalar(self, token: str, expected: str) -> Any:
        if token[:1] == "'" and "\\" not in token:
            return token[1:-1]
        try:
            return msgspec.json.decode(token)
        except msgspec.DecodeError:
            import json5

        if len(token) > _MAX_JSON5_SCALAR:
            self._fail(f"a value that is not plain JSON is limited to {_MAX_JSON5_SCALAR} characters")
        try:
            value = json5.loads(token)
            # `json5` leaves the two halves of an escaped emoji apart.
            return value.encode("utf-16", "surrogatepass").decode("utf-16") if isinstance(value, str) else value
        except ValueError:
            if slip := next(
                (slip for signs, slip in _SLIPS.items() if token.lstrip("{").startswith(tuple(signs))), None
            ):
                self._fail(slip)
            self._expected(expected)

    def _expected(self, expected: str) -> NoReturn:
        self._fail(f"expected {expected}" if self._token else "the file ends too early; check for an unclosed bracket")

    def _fail(self, message: str) -> NoReturn:
        place = self._document
        raise ConfigError([Problem(".".join(self._keys), message, file=place.path, line=place.line(self._start))])
