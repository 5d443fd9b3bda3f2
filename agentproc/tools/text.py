"""A file's bytes as text that turns back into the same bytes, whatever they were."""

import codecs
from contextlib import suppress

from agentproc.protocol.frames import CallFailed
from agentproc.shared.file_kinds import may_be_office_document

BOM = "\ufeff"
UTF_8 = "utf-8"
SNIFF_BYTES = 8192
# Each name has a byte order, so the mark stays in the text and is written back. UTF-32's begins with UTF-16's.
_MARKED = (UTF_8, "utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be")
_SAMPLE_BYTES = 200_000
_STRAY_NULS = 0.02  # of a text, such as a database export

# Characters that a model types in their plain form. One maps to one, so positions stay the same.
PLAIN = str.maketrans(
    dict.fromkeys("‘’‚‛", "'")
    | dict.fromkeys("“”„‟", '"')
    | dict.fromkeys("‐‑‒–—―−", "-")
    | dict.fromkeys("\u00a0\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a\u202f\u205f\u3000", " ")
)


def encoding_of(data: bytes) -> str | None:
    """The encoding of a file that begins with `data`, or None if it is not text."""
    if marked := next((name for name in _MARKED if data.startswith(BOM.encode(name))), None):
        return marked
    start = data[:SNIFF_BYTES]
    if (nuls := start.count(0)) and (nuls > len(start) * _STRAY_NULS or not _is_utf_8(start)):
        return next((name for name in _guesses(data) if name in _MARKED[1:]), None)
    if _is_utf_8(data):
        return UTF_8
    # In a long table, the few lines that tell may come last.
    guesses = _guesses(b"\n".join(line for line in data.split(b"\n") if not line.isascii()))
    # `£5` is a near tie between the Latin code pages, and the Western one is by far the most used.
    if "cp1252" in guesses and guesses["cp1252"] >= max(guesses.values()) / 2:
        return "cp1252"
    return next(iter(guesses), UTF_8)


def _is_utf_8(data: bytes) -> bool:
    """A few damaged bytes among many sound letters, as in a log, do not make it another encoding."""
    if data.isascii():
        return True
    text = data.decode(UTF_8, "ignore")
    damaged = len(data) - len(text.encode())
    return len(text) - len(text.encode("ascii", "ignore")) >= 2 * damaged


def _guesses(data: bytes) -> dict[str, float]:
    """Encodings with their confidence, the likeliest first."""
    import chardet

    found = chardet.detect_all(
        data[:_SAMPLE_BYTES],
        ignore_threshold=True,
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        prefer_superset=True,
        compat_names=False,
    )
    return {codecs.lookup(each["encoding"]).name: each["confidence"] for each in found if each["encoding"]}


def editable(data: bytes, path: str) -> tuple[str, str]:
    """A file's text and its encoding. Raises `CallFailed` if a change to that text would damage the file."""
    refuse_document(data, path)
    encoding = encoding_of(data) or UTF_8
    with suppress(UnicodeError):
        if (text := decode(data, encoding)).encode(encoding, "surrogateescape") == data:
            return text, encoding
    raise CallFailed(f"{path} is {encoding} with bytes that saving it would alter. Nothing was changed")


def refuse_document(start: bytes, path: str) -> None:
    """`read` shows an office document as text, which invites a model to write that text over it."""
    if may_be_office_document(start):
        raise CallFailed(f"{path} is a document or an archive, which text would destroy; write a new file beside it")


def decode(data: bytes, encoding: str = UTF_8) -> str:
    return data.decode(encoding, "surrogateescape")


def encode(text: str, encoding: str = UTF_8) -> bytes:
    try:
        return text.encode(encoding, "surrogateescape")
    except UnicodeEncodeError as error:
        raise CallFailed(
            f"The file is {encoding}, which has no {text[error.start]!r}; do without it, or `write` the whole file, "
            "which makes it UTF-8. Nothing was changed"
        ) from None


def newline_of(text: str) -> str:
    """The line ending that most of its lines have."""
    return "\r\n" if 2 * text.count("\r\n") > text.count("\n") else "\n"
