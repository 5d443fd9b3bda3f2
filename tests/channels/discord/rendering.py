"""Reads Markdown by the rules of Discord's apps, which are those of simple-markdown."""

import re

_RULES = [
    ("pre", r"```(?:[\w+.-]+\n)?\n*(.+?)\n*```"),
    ("escape", r"\\([^0-9A-Za-z\s])"),
    ("link", r"\[((?:\\.|[^\]])*)\]\(<[^>]+>\)"),
    ("address", r"(https?://[^\s<]+[^<.,:;\"')\]\s])"),
    ("code", r"``(?: (?=.*`.* ``))?(.*?[^`]) ?``(?!`)"),
    ("code", r"`([^`]+)`"),
    ("bold", r"\*\*((?:\\.|[^\\])+?)\*\*(?!\*)"),
    ("underline", r"__((?:\\.|[^\\])+?)__(?!_)"),
    ("italic", r"\*(?=\S)((?:\*\*|\\.|\s+(?:\\.|[^\s*\\]|\*\*)|[^\s*\\])+?)\*(?!\*)"),
    ("italic", r"_((?:__|\\.|[^\\_])+?)_\b"),
    ("strike", r"~~((?:\\.|[^\\])+?)~~"),
    ("spoiler", r"\|\|(.+?)\|\|"),
    ("quote", r"^> ([^\n]*)"),
    ("heading", r"^(?:#{1,3}|-#) ([^\n]*)"),
    ("mention", r"<([@#][!&]?\d+)>"),
    ("text", r"(.)"),
]
_COMPILED = [(kind, re.compile(rule, re.DOTALL | re.MULTILINE)) for kind, rule in _RULES]


def rendered(content):
    """The text that people see, and its styles."""
    text, styled, position = "", set(), 0
    while position < len(content):
        kind, found = next((kind, found) for kind, rule in _COMPILED if (found := rule.match(content, position)))
        inner, position = found[1], found.end()
        if kind not in ("escape", "address", "text"):
            inner, within = (inner, set()) if kind in ("pre", "code") else rendered(inner)
            styled |= within | {(kind, inner)}
        text += inner
    return text, styled
