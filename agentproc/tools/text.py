"""A file's bytes as text that turns back into the same bytes, whatever they were."""

BOM = "\ufeff"

# Characters that a model types in their plain form. One maps to one, so positions stay the same.
PLAIN = str.maketrans(
    dict.fromkeys("‘’‚‛", "'")
    | dict.fromkeys("“”„‟", '"')
    | dict.fromkeys("‐‑‒–—―−", "-")
    | dict.fromkeys("\u00a0\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a\u202f\u205f\u3000", " ")
)


def decode(data: bytes) -> str:
    return data.decode("utf-8", "surrogateescape")


def encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def newline_of(text: str) -> str:
    """The line ending that most of its lines have."""
    return "\r\n" if 2 * text.count("\r\n") > text.count("\n") else "\n"
