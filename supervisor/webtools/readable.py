"""The part of an HTML page that a person would read."""

import contextlib
import re
from urllib.parse import urljoin

from markdownify import markdownify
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


def html_text(html: str | bytes, url: str, *, markdown: bool, main_only: bool) -> str:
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
    _make_links_absolute(content, _joined(url, base.attrs.get("href")) or url if base else url)
    try:
        text = markdownify(
            content.html or "",
            heading_style="atx",
            bullets="-",
            escape_underscores=False,
            escape_asterisks=False,
            strip=None if markdown else _MARKED_UP,
        )
    except RecursionError:
        text = content.text(separator="\n")
    text = (
        re.sub(r"\n\s*\n", "\n\n", text).strip() or "[The page has no text. It may need a browser to run its scripts.]"
    )
    return f"Title: {title}\n\n{text}" if title else text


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


def _make_links_absolute(content: LexborNode, base: str) -> None:
    for tag, attribute in (("a", "href"), ("img", "src")):
        for node in content.css(f"{tag}[{attribute}]"):
            node.attrs[attribute] = _joined(base, node.attrs.get(attribute))


def _joined(base: str, link: str | None) -> str:
    """Empty for what cannot be fetched, such as a script or an inline picture."""
    with contextlib.suppress(ValueError):
        if (joined := urljoin(base, (link or "").strip())).startswith(("http:", "https:", "mailto:", "tel:")):
            return joined
    return ""
