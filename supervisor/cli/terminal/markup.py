"""Shows a model's Markdown a line at a time, so that nothing already printed needs to change."""

import re
from itertools import groupby
from operator import itemgetter

from prompt_toolkit.formatted_text import StyleAndTextTuples
from prompt_toolkit.utils import get_cwidth

_FENCE = re.compile(r"\s*(`{3,}|~{3,})")
_HEADING = re.compile(r"#{1,6} +")
_HANGING_INDENT = re.compile(r"\s*(?:[-*+>] |\d+[.)] )?")
_SPAN = re.compile(r"`(?P<code>[^`]+)`|(?<!\w)\*\*(?P<strong>[^\s*](?:[^*]*[^\s*])?)\*\*")
_WORDS_AND_GAPS = re.compile(r" +|[^ ]+")


class TerminalMarkup:
    """Styles the lines of one message. Code and tables are never wrapped, so that they can be copied."""

    def __init__(self) -> None:
        self._fence = ""

    def finish_line(self, line: str, width: int) -> StyleAndTextTuples:
        fence = _FENCE.match(line)
        if fence and not self._fence and fence[1] not in line[fence.end() :]:
            self._fence = fence[1]
        elif fence and self._fence and fence[1].startswith(self._fence) and line.strip() == fence[1]:
            self._fence = ""
        else:
            return self.preview(line, width)
        return [("class:quiet", line)]

    def preview(self, line: str, width: int) -> StyleAndTextTuples:
        """How a line that is still growing looks so far."""
        line = line.expandtabs(4)
        if self._fence:
            return [("class:code", line)]
        if line.startswith("|"):
            return [("", line)]
        if heading := _HEADING.match(line):
            return wrap([("class:strong", line[heading.end() :])], width, 0)
        indent = _HANGING_INDENT.match(line)
        return wrap(_spans(line), width, min(indent.end() if indent else 0, width // 2))


def _spans(line: str) -> list[tuple[str, str]]:
    spans, done = [], 0
    for span in _SPAN.finditer(line):
        spans += [("", line[done : span.start()]), (f"class:{span.lastgroup}", span["code"] or span["strong"])]
        done = span.end()
    return [*spans, ("", line[done:])]


def wrap(spans: list[tuple[str, str]], width: int, indent: int) -> StyleAndTextTuples:
    """Break at spaces only. The terminal folds a longer word itself, and a link then stays whole."""
    wrapped: StyleAndTextTuples = []
    column = 0
    for style, text in spans:
        for piece in _WORDS_AND_GAPS.findall(text):
            size = get_cwidth(piece)
            if column + size >= width and column > indent and piece.strip() and not wrapped[-1][1].strip():
                wrapped[-1] = ("", "\n" + " " * indent)
                column = indent
            wrapped.append((style, piece))
            column += size
    return [(style, "".join(piece[1] for piece in run)) for style, run in groupby(wrapped, key=itemgetter(0))]
