"""The part of an HTML page that a person would read."""

import contextlib
import re
from typing import Any
from urllib.parse import urljoin

from markdownify import MarkdownConverter
from selectolax.lexbor import LexborHTMLParser, LexborNode

_UNSEEN = (
    "script, style, noscript, template, svg, canvas, iframe, object, select, dialog:not([open]), "
    "[hidden]:not([hidden=until-found]), [aria-hidden=true]"
)
_HIDING_STYLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)
_FURNITURE = "nav, aside, body > header, body > footer, [role=navigation], [role=banner], [role=contentinfo]"
_MARKED_UP = ["a", "img", "b", "strong", "i", "em", "code", "del", "s"]
# An element is taken for the page's content only if it holds this much of the text.
_MAIN_SHARE = 0.3
# Text this close to the end of a part of a page may be marked up differently in the whole.
_MARGIN_CHARS = 1000


def html_text(html: str | bytes, url: str, *, markdown: bool, main_only: bool, max_chars: int) -> str:
    """Bytes are read in the encoding that the page declares."""
    page = LexborHTMLParser(html, encoding=True)
    title = " ".join(node.text().split()) if (node := page.css_first("head > title")) else ""
    if not (content := page.body):
        return title
    styled = [node for node in content.css("[style]") if _HIDING_STYLE.search(node.attrs.get("style") or "")]
    _drop([*content.css(_UNSEEN), *styled], content)
    if main_only:
        _drop(content.css(_FURNITURE), content)
        content = _main_part(content)
    base = page.css_first("base[href]")
    converter = _Converter(_joined(url, base.attrs.get("href")) or url if base else url, markdown=markdown)
    try:
        text = converter.beginning(content.html or "", max_chars)
    except RecursionError:
        text = _tidied(content.text(separator="\n"))
    text = text or "[The page has no text. It may need a browser to run its scripts.]"
    text = f"Title: {title}\n\n{text}" if title else text
    return text if len(text) <= max_chars else f"{text[:max_chars]}\n[cut after {max_chars} characters]"


class _Converter(MarkdownConverter):
    def __init__(self, base: str, *, markdown: bool) -> None:
        strip = None if markdown else _MARKED_UP
        super().__init__(
            heading_style="atx", bullets="-", escape_underscores=False, escape_asterisks=False, strip=strip
        )
        self._base = base

    def beginning(self, html: str, chars: int) -> str:
        """More than `chars` of its text, or all. Converting is slow, so it is given no more HTML than that takes."""
        enough = chars + _MARGIN_CHARS
        size = 2 * enough
        while (end := html.find("<", size)) > 0 and end < len(html) // 2:
            if len(text := _tidied(self.convert(html[:end]))) > enough:
                return text
            size = 3 * end
        return _tidied(self.convert(html))

    def convert_a(self, el: Any, text: str, parent_tags: Any) -> str:
        el["href"] = el.get("href") and _joined(self._base, el["href"])
        return str(super().convert_a(el, text, parent_tags))  # type: ignore[misc]

    def convert_img(self, el: Any, text: str, parent_tags: Any) -> str:
        el["src"] = el.get("src") and _joined(self._base, el["src"])
        return str(super().convert_img(el, text, parent_tags))  # type: ignore[misc]


def _tidied(text: str) -> str:
    return re.sub(r"\n\s*\n", "\n\n", text).strip()


def _drop(nodes: list[LexborNode], body: LexborNode) -> None:
    for node in nodes:
        if node != body:  # Pages hide their body until a script has run.
            node.decompose(recursive=False)


def _main_part(body: LexborNode) -> LexborNode:
    for selector in ("main, [role=main]", "article"):
        found = body.css(selector)
        if len(found) == 1 and len(found[0].text(strip=True)) >= _MAIN_SHARE * len(body.text(strip=True)):
            return found[0]
    return body


def _joined(base: str, link: str | None) -> str:
    """Empty for what cannot be fetched, such as a script or an inline picture."""
    with contextlib.suppress(ValueError):
        if (joined := urljoin(base, (link or "").strip())).startswith(("http:", "https:", "mailto:", "tel:")):
            return joined
    return ""
