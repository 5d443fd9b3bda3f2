"""Writes `Rich` text in a network's own markup."""

from collections.abc import Iterator

from supervisor.channels.text.rich import Rich, Span


class Markup:
    """Subclass it for a network. Call `Rich.with_addresses` first where links have no labels."""

    def escape(self, text: str) -> str:
        """Ordinary text, such that the network shows it as it is and it mentions nobody."""
        return text

    def code(self, span: Span, text: str) -> str:
        """A `code` or `pre` span. Its text has not been escaped."""
        raise NotImplementedError

    def wrap(self, span: Span, inner: str) -> str:
        """Any other span, around what has been written for its content."""
        raise NotImplementedError

    def write(self, rich: Rich) -> str:
        return "".join(self._between(rich.text, 0, len(rich.text), list(reversed(rich.spans))))

    def _between(self, text: str, start: int, end: int, pending: list[Span]) -> Iterator[str]:
        while pending and pending[-1].start < end:
            span = pending.pop()
            yield self.escape(text[start : span.start])
            if span.kind in ("code", "pre"):
                yield self.code(span, text[span.start : span.end])
            else:
                yield self.wrap(span, "".join(self._between(text, span.start, span.end, pending)))
            start = span.end
        yield self.escape(text[start:end])


def hugged(mark: str, inner: str) -> str:
    """`inner` between marks such as `*`, which count only next to a letter and within one line."""
    lines = inner.split("\n")
    return "\n".join(
        line.replace(line.strip(), f"{mark}{line.strip()}{mark}", 1) if line.strip() else line for line in lines
    )


def quoted(inner: str) -> str:
    return "\n".join(f"> {line}" for line in inner.split("\n"))
