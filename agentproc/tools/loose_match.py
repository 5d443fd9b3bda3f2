"""Carries a change from the text that a model quoted to the slightly different text that is in the file."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher

from agentproc.tools.text import PLAIN

_LINE = re.compile(r"[^\n]*\n|[^\n]+")
# A line's end with the space before it, other space, a word, or one punctuation mark.
_TOKEN = re.compile(r"[^\S\n]*+\n|[^\S\n]++|[^\s!-/:-@\[-`{-~]+|.")
_TAB_WIDTHS = (4, 2, 8)


def carry_over(found: str, old: str, new: str, newline: str) -> str:
    """`new`, with all that it shares with `old` spelled as in `found`, the passage that `old` matched.

    The model's lines end in a bare line feed. Those that it adds get `newline`.
    """
    if found == old.replace("\n", newline):
        return new.replace("\n", newline)
    found_lines, old_lines, new_lines = (_LINE.findall(text) for text in (found, old, new))
    result = []
    for tag, start, end, new_start, new_end in SequenceMatcher(None, old_lines, new_lines).get_opcodes():
        if tag == "equal":
            result += found_lines[start:end]
        else:
            result += _changed_lines(
                found_lines[start:end], old_lines[start:end], new_lines[new_start:new_end], newline
            )
    return "".join(result)


def _changed_lines(found: list[str], old: list[str], new: list[str], newline: str) -> list[str]:
    typed: list[str] = []
    stored: list[str] = []
    for found_line, old_line in zip(found, old, strict=False):
        found_tokens, old_tokens = _tokens(found_line), _tokens(old_line)
        if len(found_tokens) == len(old_tokens):
            typed += old_tokens
            stored += found_tokens
    wanted = [token for line in new for token in _tokens(line)]
    result = [token.replace("\n", newline) for token in wanted]
    for start, new_start, size in SequenceMatcher(None, typed, wanted).get_matching_blocks():
        result[new_start : new_start + size] = stored[start : start + size]
    return result


def _tokens(line: str) -> list[str]:
    return [line[token.start() : token.end()] for token in _TOKEN.finditer(line.translate(PLAIN))]


def indent_of(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]


def reindented(line: str, matched: Sequence[tuple[str, str]]) -> str | None:
    """An added line, indented as the file is, or None if that cannot be told.

    `matched` has the lines that the model quoted, each with the line that it matched.
    """
    indents = {(indent_of(typed), indent_of(found)) for typed, found in matched if typed.strip()}
    if not line.strip() or all(typed == found for typed, found in indents):
        return line
    own = indent_of(line)
    if len(alike := {found for typed, found in indents if typed == own}) == 1:
        return alike.pop() + line.lstrip()
    fits = []
    for tab in _TAB_WIDTHS:
        shifts = {len(found.expandtabs(tab)) - len(typed.expandtabs(tab)) for typed, found in indents}
        if len(shifts) == 1:
            fits.append((shifts.pop(), tab))
    if not fits:
        return None
    shift, tab = min(fits, key=lambda fit: fit[0] != 0)
    if (width := len(own.expandtabs(tab)) + shift) < 0:
        return None
    uses_tabs = any("\t" in found for _, found in indents)
    return ("\t" * (width // tab) + " " * (width % tab) if uses_tabs else " " * width) + line.lstrip()
