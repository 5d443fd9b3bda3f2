"""Discord's Markdown."""

import re

from supervisor.channels.text.marks import Markup, hugged, quoted
from supervisor.channels.text.rich import Rich, Span

_MARKS = {"bold": "**", "italic": "*", "strike": "~~"}
# Discord takes an address as it stands, and would make a backslash part of it.
_ADDRESS_OR_MARK = re.compile(r"(https?://[^\s<]+)|[\\*_~|`<\[]|^[#>]|^-(?=#)", re.MULTILINE)
_LANGUAGE = re.compile(r"[\w+.-]*", re.ASCII)
_GAP = "\u200b"
# Where a marked span opens and closes. Unicode reserves them for a program's own use.
_OPENS, _CLOSES = "\ufdd0", "\ufdd1"


class DiscordMarkup(Markup):
    def write(self, rich: Rich) -> str:
        """The marks of two spans that touch, as in `**a***b*`, would be read as one."""
        return super().write(rich).replace(_CLOSES + _OPENS, _GAP).replace(_OPENS, "").replace(_CLOSES, "")

    def escape(self, text: str) -> str:
        return _ADDRESS_OR_MARK.sub(lambda found: found[1] or f"\\{found[0]}", text)

    def code(self, span: Span, text: str) -> str:
        if span.kind == "pre":
            language = span.value if _LANGUAGE.fullmatch(span.value) else ""
            return "```{}\n{}\n```".format(language, re.sub("`(?=``)", f"`{_GAP}", text))
        return "`` {} ``".format(re.sub("`(?=`)", f"`{_GAP}", text)) if "`" in text else f"`{text}`"

    def wrap(self, span: Span, inner: str) -> str:
        if span.kind == "quote":
            return quoted(inner)
        if span.kind != "link":
            return f"{_OPENS}{hugged(_MARKS[span.kind], inner)}{_CLOSES}"
        if span.value.endswith(inner.replace("\\", "")):
            return inner
        # Discord labels only web addresses, and none with a label that is an address too.
        if not span.value.startswith(("http://", "https://")) or "://" in inner:
            return f"{inner} ({self.escape(span.value)})"
        return f"[{inner}](<{span.value}>)"


def written(text: Rich) -> str:
    return DiscordMarkup().write(text)
