"""Text as Slack's `rich_text` block. Its older markup has no way to escape a `*` or a `_`."""

import html
import re
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from typing import Any

from supervisor.base.chat_events import Button
from supervisor.channels.text.rich import Rich

Element = dict[str, Any]

_STYLES = ("bold", "italic", "strike", "code")
_CONTAINERS = {"pre": "rich_text_preformatted", "quote": "rich_text_quote"}
_SECTION = "rich_text_section"
_BARE_ADDRESS = re.compile(r"(https?://[^\s<>]*[^\s<>.,;:!?)'\"])")


def escaped(rich: Rich) -> str:
    """Without formatting, and such that it mentions nobody."""
    return html.escape(rich.plain().text, quote=False)


def button_row(buttons: Sequence[Button]) -> Element:
    elements = [
        {
            "type": "button",
            "text": {"type": "plain_text", "text": button.label},
            "action_id": f"button-{index}",
            "value": button.command,
        }
        for index, button in enumerate(buttons)
    ]
    return {"type": "actions", "elements": elements}


def blocks(rich: Rich) -> list[Element]:
    parts = [(kind, [*runs]) for kind, runs in groupby(_runs(rich), key=lambda run: _container(run[1]))]
    containers = []
    for index, (kind, runs) in enumerate(parts):
        is_only_newline = kind == _SECTION and len(runs) == 1 and runs[0][0] == "\n"
        if is_only_newline and index + 1 < len(parts):
            continue  # The next container begins a line by itself.
        if kind == _SECTION and index and runs[0][0] != "\n":
            runs[0] = runs[0][0].removeprefix("\n"), runs[0][1]
        containers.append({"type": kind, "elements": [element for run in runs for element in _elements(*run)]})
    return [{"type": "rich_text", "elements": containers}]


def _runs(rich: Rich) -> Iterator[tuple[str, dict[str, str]]]:
    """The stretches in which the formatting does not change, each with the kinds and values of its spans."""
    edges = sorted({0, len(rich.text), *(edge for span in rich.spans for edge in (span.start, span.end))})
    for start, end in pairwise(edges):
        yield rich.text[start:end], {span.kind: span.value for span in rich.spans if span.start <= start < span.end}


def _container(kinds: dict[str, str]) -> str:
    return next((name for kind, name in _CONTAINERS.items() if kind in kinds), _SECTION)


def _elements(text: str, kinds: dict[str, str]) -> Iterator[Element]:
    styles = {style: True for style in _STYLES if style in kinds}
    styled = {"style": styles} if styles else {}
    if "link" in kinds:
        yield {"type": "link", "url": kinds["link"], "text": text, **styled}
        return
    pieces = [text] if kinds.keys() & {"code", "pre"} else _BARE_ADDRESS.split(text)
    for index, piece in enumerate(pieces):
        if piece:
            yield {"type": "link", "url": piece, **styled} if index % 2 else {"type": "text", "text": piece, **styled}
