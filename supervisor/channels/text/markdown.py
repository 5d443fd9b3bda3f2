"""A model's Markdown, read once for all networks. Headings become bold, lists get bullets, tables become code."""

import re
from collections.abc import Sequence
from functools import cache

import msgspec
from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from supervisor.channels.text.rich import Kind, Rich, Span

_INLINE: dict[str, Kind] = {"strong": "bold", "em": "italic", "s": "strike"}
_LINKABLE = re.compile(r"(?:https?://|mailto:|tel:)\S+", re.IGNORECASE)
_LANGUAGE = re.compile(r"[\w+#.-]{0,32}", re.ASCII)
# CommonMark leaves `**注意：**这里` as it is, since no space follows the punctuation.
_CJK_BOLD = re.compile(r"\*\*(?=[^*]*[\u3000-\u9fff\uac00-\ud7af\uff00-\uffef])([^*\s](?:[^*]*[^*\s])?)\*\*")
_OPERATOR = re.compile(r"(?<=[0-9A-Za-z])\*+(?=[0-9A-Za-z])|(?<=\))\*(?=[0-9A-Za-z(])|(?<=[0-9])\*(?=\()")
_DEEPEST = 100


class _Node(msgspec.Struct, gc=False):
    """The library's own tree links each node to its parent, so that only the garbage collector can free it."""

    type: str
    content: str
    info: str
    markup: str
    address: str
    children: "tuple[_Node, ...]" = ()


class _TooDeep(Exception):
    """The parser would drop what lies deeper."""


@cache
def _parser(*without: str) -> MarkdownIt:
    # Without HTML, `<b>` is text. Without references, a line such as `[1]: https://…` is not swallowed.
    parser = MarkdownIt("commonmark", {"html": False, "maxNesting": _DEEPEST})
    parser.inline.ruler.before("emphasis", "operator", _operator)
    return parser.enable(["table", "strikethrough"]).disable(["reference", *without])


def _operator(state: StateInline, silent: bool) -> bool:
    """CommonMark would show `2*3*4` as 234, and `2**3 + 2**4` as 23 + 24."""
    found = _OPERATOR.match(state.src, state.pos, state.posMax)
    if not found or (len(found[0]) > 1 and not state.src[found.end()].isdigit()):
        return False
    state.pending += "" if silent else found[0]
    state.pos = found.end()
    return True


def _tree(tokens: list[Token]) -> tuple[_Node, ...]:
    """It uses the tokens up, and reads the inside of one block at a time.

    With all of a long text's tokens alive at once, the garbage collector would go through them again and again.
    """
    levels: list[list[_Node]] = [[]]
    tokens.reverse()
    while tokens:
        token = tokens.pop()
        if token.level >= _DEEPEST - 1:
            raise _TooDeep
        if token.nesting < 0:
            children = tuple(levels.pop())
            levels[-1][-1].children = children
            continue
        address = str(token.attrs.get("href") or token.attrs.get("src") or "")
        node = _Node(token.type.removesuffix("_open"), token.content, token.info, token.markup, address)
        levels[-1].append(node)
        if token.nesting:
            levels.append([])
        elif inner := (_parser().parseInline(token.content)[0] if node.type == "inline" else token).children:
            node.children = _tree(inner)
    return tuple(levels[0])


def parse_markdown(markdown: str) -> Rich:
    try:
        nodes = _tree(_parser("inline", "text_join").parse(markdown))
    except _TooDeep:
        return Rich(markdown.strip())
    writer = _Writer()
    writer.blocks(nodes, "\n\n")
    text = "".join(writer.pieces)
    if not text.strip("• \n"):  # A lone `#` or `-` is the answer itself.
        return Rich(markdown.strip())
    return Rich(text, tuple(span for span in writer.spans if span.start < span.end))


class _Writer:
    def __init__(self) -> None:
        self.pieces: list[str] = []
        self.spans: list[Span] = []
        self._length = 0
        self._open: set[Kind] = set()
        self._indent = ""

    def blocks(self, nodes: Sequence[_Node], gap: str) -> None:
        for index, node in enumerate(nodes):
            if index:
                self._write(gap if node.type in ("fence", "code_block", "table") else gap + self._indent)
            self._block(node)

    def inline(self, nodes: Sequence[_Node]) -> None:
        for node in nodes:
            if node.type in _INLINE:
                self._around(_INLINE[node.type], node.children)
            elif node.type in ("link", "image"):
                self._link(node, node.address)
            elif node.type == "code_inline":
                self._literal("code", node.content)
            elif node.type in ("softbreak", "hardbreak"):
                self._write("\n" + self._indent)
            elif node.children:
                self.inline(node.children)
            else:
                self._text(node.content)

    def _text(self, text: str) -> None:
        for index, piece in enumerate(_CJK_BOLD.split(text)):
            if index % 2:
                self._literal("bold", piece)
            else:
                self._write(piece)

    def _block(self, node: _Node) -> None:
        if node.type in ("fence", "code_block"):
            language = _LANGUAGE.match(node.info.strip())
            self._literal("pre", node.content.strip("\n"), language[0] if language else "")
        elif node.type in ("bullet_list", "ordered_list"):
            self._list(node)
        elif node.type == "blockquote":
            self._around("quote", node.children)
        elif node.type == "heading":
            self._around("bold", node.children)
        elif node.type == "table":
            self._literal("pre", _table(node))
        elif node.type == "hr":
            self._write("———")
        else:
            self.inline(node.children)

    def _list(self, node: _Node) -> None:
        outer, all_ones = self._indent, all(item.info == "1" for item in node.children)
        for index, item in enumerate(node.children):
            number = f"{index + 1 if all_ones else item.info}{item.markup}"  # It may be a date, or a rank.
            self._write((f"\n{outer}" if index else "") + (f"{number} " if node.type == "ordered_list" else "• "))
            self._indent = outer + "  "
            self.blocks(item.children, "\n")
            self._indent = outer

    def _link(self, node: _Node, address: str) -> None:
        if not _LINKABLE.fullmatch(address):
            self.inline(node.children)
            self._write(f" ({address})" if address and node.markup != "autolink" else "")
        elif node.children:
            self._around("link", node.children, address)
        else:
            self._literal("link", address, address)

    def _around(self, kind: Kind, children: Sequence[_Node], value: str = "") -> None:
        place, start, nested = len(self.spans), self._length, kind in self._open
        self._open.add(kind)
        if kind == "quote":
            self.blocks(children, "\n\n")
        else:
            self.inline(children)
        if not nested:
            self._open.remove(kind)
            self.spans.insert(place, Span(kind, start, self._length, value))

    def _literal(self, kind: Kind, text: str, value: str = "") -> None:
        if kind not in self._open:
            self.spans.append(Span(kind, self._length, self._length + len(text), value))
        self._write(text)

    def _write(self, text: str) -> None:
        self.pieces.append(text)
        self._length += len(text)


def _table(node: _Node) -> str:
    rows = [[_cell(cell) for cell in row.children] for part in node.children for row in part.children]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    return "\n".join(" | ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def _cell(node: _Node) -> str:
    writer = _Writer()
    writer.inline(node.children)
    return Rich("".join(writer.pieces), tuple(writer.spans)).plain().text
