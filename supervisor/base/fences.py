"""Showing text that anyone may have written, in Markdown."""

import re


def fenced(text: str) -> str:
    """As a block of Markdown that it cannot end."""
    fence = "`" * max([3, *(len(ticks) + 1 for ticks in re.findall("`+", text))])
    return f"{fence}\n{text}\n{fence}"
