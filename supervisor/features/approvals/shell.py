"""The part of the shell's language that an allow list can vouch for: plain commands joined by `|`, `&&`, `||` or `;`.

Whatever else a line holds makes it unreadable here. What is read is written out again before it runs, so the shell
cannot see in it a command that we did not. `shlex` cannot do this: it hides whether a `$` or a `;` was quoted.
"""

import re
import shlex

import msgspec

_PIECE = re.compile(
    r"""(?P<bare>[^ \t\n'"\\$`|&;<>()]+)
      | '(?P<single>[^']*)'
      | "(?P<double>(?>(?:[^"\\$`]++|\\.)*))"
      | \\(?P<escaped>[^\n])""",
    re.VERBOSE | re.DOTALL,
)
_BLANKS = re.compile(r"(?:[ \t]|\\\n)*")
_JOINER = re.compile(r"(&&|\|\||[|;\n])[ \t\n]*")
_EXPANDS = re.compile(r"[*?\[{~]")
_ESCAPE_IN_QUOTES = re.compile(r'\\(?:([$`"\\])|\n)')


class UnsupportedSyntax(Exception):
    pass


class Word(msgspec.Struct, frozen=True):
    value: str
    # How to write it for the shell to expand, if it has an unquoted wildcard, brace or tilde.
    pattern: str | None = None


class ShellCommand(msgspec.Struct, frozen=True):
    words: tuple[Word, ...]
    joiner: str  # what follows it

    @property
    def arguments(self) -> list[str]:
        return [word.value for word in self.words[1:]]

    def written(self, program: str, *, expand: bool) -> str:
        arguments = ((expand and word.pattern) or shlex.quote(word.value) for word in self.words[1:])
        return " ".join([shlex.quote(program), *arguments, self.joiner]).rstrip(" ")


def parse(line: str) -> list[ShellCommand]:
    """The commands of a line, or `UnsupportedSyntax`."""
    line = line.lstrip(" \t\n")
    commands: list[ShellCommand] = []
    position = 0
    while position < len(line):
        words, position = _words(line, position)
        joiner = _JOINER.match(line, position)
        if not words or (joiner is None and position < len(line)):
            raise UnsupportedSyntax(
                f"it uses shell syntax beyond plain commands, at {line[position : position + 20]!r}"
            )
        commands.append(ShellCommand(words, joiner[1].replace("\n", ";") if joiner else ""))
        position = joiner.end() if joiner else position
    if not commands or commands[-1].joiner not in ("", ";") or "\0" in line:
        raise UnsupportedSyntax("it is not a complete command")
    return commands


def _words(line: str, position: int) -> tuple[tuple[Word, ...], int]:
    words: list[Word] = []
    while True:
        start = blanks.end() if (blanks := _BLANKS.match(line, position)) else position
        word, position = _word(line, start)
        if word is None or line.startswith(("#", "\\\n"), start) or line.startswith("\\\n", position):
            return tuple(words), start
        words.append(word)


def _word(line: str, position: int) -> tuple[Word | None, int]:
    values, written = [], []
    expands = False
    while piece := _PIECE.match(line, position):
        position, kind = piece.end(), piece.lastgroup or ""
        text = _ESCAPE_IN_QUOTES.sub(r"\1", piece[kind]) if kind == "double" else piece[kind]
        values.append(text)
        written.append(text if kind == "bare" else "'" + text.replace("'", "'\\''") + "'")
        expands = expands or (kind == "bare" and bool(_EXPANDS.search(text)))
    return (Word("".join(values), "".join(written) if expands else None) if values else None), position
