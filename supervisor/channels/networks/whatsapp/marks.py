"""WhatsApp's own marks. It has no escapes, so ordinary text goes as it is."""

from supervisor.channels.text.marks import Markup, hugged, quoted
from supervisor.channels.text.rich import Rich, Span

_MARKS = {"bold": "*", "italic": "_", "strike": "~"}
_FENCE = "```"


class _WhatsAppMarkup(Markup):
    def code(self, span: Span, text: str) -> str:
        if span.kind == "code" and "`" not in text:
            return hugged("`", text)
        return text if _FENCE in text else f"{_FENCE}{text}{_FENCE}"

    def wrap(self, span: Span, inner: str) -> str:
        return quoted(inner) if span.kind == "quote" else hugged(_MARKS[span.kind], inner)


def marked(text: Rich) -> str:
    text = text.with_addresses()
    return _WhatsAppMarkup().write(Rich(text.text, tuple(span for span in text.spans if _can_show(span, text))))


def _can_show(span: Span, whole: Rich) -> bool:
    """Inside a word a mark stays a stray sign, and a quote's would become part of each line of its code."""
    if span.kind == "quote":
        return not any(other.kind == "pre" and span.start <= other.start < span.end for other in whole.spans)
    neighbours = whole.text[: span.start][-1:] + whole.text[span.end : span.end + 1]
    return span.kind not in _MARKS or not any(char.isalnum() for char in neighbours)
