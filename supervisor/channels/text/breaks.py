"""Where text may be cut. Lengths are in UTF-16 units, as the networks count them."""

import re
from typing import Literal

Preference = Literal["paragraph", "newline", "sentence"]

# Each match ends where the next piece begins.
_BREAKS = {
    "paragraph": re.compile(r"\n(?:[ \t\r]*\n)+"),
    "newline": re.compile(r"\n"),
    "sentence": re.compile(r"""[.!?…؟۔।]["'”’»)\]*_]*[ \t]+|[。！？؟]+[」』”’）]*+(?=[^。！？؟])"""),
    "word": re.compile(r"[ \t\u3000]+"),
}
# For each preference, the kinds of break, the best first.
RANKS = {
    "paragraph": ("paragraph", "newline", "sentence", "word"),
    "newline": ("newline", "sentence", "word"),
    "sentence": ("sentence", "newline", "word"),
}


def units(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode("utf-16-le", "surrogatepass")) // 2


def reach(text: str, limit: int) -> int:
    """How many of the first characters fit in `limit` units."""
    head = text[: max(limit, 0)]
    return len(head) if head.isascii() else len(head.encode("utf-16-le")[: 2 * limit].decode("utf-16-le", "ignore"))


def breaks(text: str, kind: str, high: int) -> list[int]:
    """The cuts of one kind that leave at most `high` characters before them, trailing blanks aside."""
    found = _BREAKS[kind].finditer(text, 0, high + 64)
    return [match.end() for match in found if match.start() + len(match[0].rstrip()) <= high]


def grapheme_ends(text: str, high: int) -> list[int]:
    """The cuts up to `high` that split no emoji, and no letter from its marks."""
    import regex

    return [match.end() for match in regex.finditer(r"\X", text[: high + 1]) if match.end() <= high]


def is_whole(text: str, cut: int) -> bool:
    """Whether a cut is among the `grapheme_ends`, without finding them all where its neighbours show it."""
    around = text[cut - 1 : cut + 1]
    return around.startswith("\n") or (around.isascii() and around != "\r\n") or cut in grapheme_ends(text, cut)


def best_cut(text: str, low: int, high: int) -> int:
    """The last cut of the best kind between `low` and `high` characters. Never 0."""
    for kind in RANKS["paragraph"]:
        usable = (cut for cut in reversed(breaks(text, kind, high)) if cut >= low and is_whole(text, cut))
        if cut := next(usable, None):
            return cut
    return max(grapheme_ends(text, high), default=max(high, 1))
