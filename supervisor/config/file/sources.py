"""The config file and its `$include`s, as one tree whose every value knows its file and line."""

import os
import stat
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

import msgspec

from supervisor.config.file.syntax import MAX_DEPTH, Document, Node, parse
from supervisor.config.problems import ConfigError, Problem

MAX_BYTES = 2 << 20  # of one file, and of the config with all that it includes
MAX_INCLUDE_DEPTH = 10
MAX_INCLUDES = 256
INCLUDE = "$include"

Reader = Callable[[str], str]


class Unreadable(Exception):
    """A file cannot be used. The message does not name it."""


def read_text(path: str, limit: int = MAX_BYTES) -> str:
    """The file's text, with its byte-order mark and line ends as they are."""
    try:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):
            raise Unreadable("it is not a regular file")
        if status.st_size > limit:
            raise Unreadable(f"it is larger than the limit of {limit:,} bytes")
        return Path(path).read_bytes().decode()
    except OSError as error:
        raise Unreadable(str(error.strerror).lower()) from None
    except ValueError:
        raise Unreadable("it is not UTF-8 text; save it as UTF-8") from None


class Sources:
    """Reads at once, and raises `ConfigError`. Includes must lie beside the config or in `OPENCLAW_INCLUDE_ROOTS`."""

    def __init__(self, config: Path, environ: Mapping[str, str], read: Reader = read_text) -> None:
        extra_roots = filter(os.path.isabs, environ.get("OPENCLAW_INCLUDE_ROOTS", "").split(os.pathsep))
        self._roots = [os.path.realpath(root) for root in (str(config.parent), *extra_roots)]
        self._read = read
        self._characters = self._includes = 0
        self.texts: dict[str, str] = {}
        try:
            self.root = self._load((str(config),), 0)
        except Unreadable as error:
            remedy = "" if os.path.lexists(config) else "; run `clawherd setup` to write one"
            raise ConfigError([Problem("", f"cannot read the config: {error}{remedy}", file=str(config))]) from None
        if not isinstance(self.root.value, dict):
            raise ConfigError([self.root.problem("", "the config must be an object, written in { }")])

    def locate(self, problem: Problem) -> Problem:
        """Add the file and line of the problem's key, or of the nearest key above it that is written."""
        if problem.file:
            return problem
        node, steps = self.root, problem.path.split(".", MAX_DEPTH)
        taken = len(steps)
        while taken:  # A key may hold dots, as a model's name does, so take the longest that fits.
            if child := node.child(".".join(steps[:taken])):
                node, steps = child, steps[taken:]
                taken = len(steps)
            else:
                taken -= 1
        return msgspec.structs.replace(problem, file=node.document.path, line=node.document.line(node.entry_start))

    def repeated_keys(self) -> Iterator[Problem]:
        for path, node in walk(self.root):
            if node.repeated:
                yield Problem(".".join(path), "is written twice, and only this last value counts", "warning")

    def _load(self, chain: tuple[str, ...], depth: int) -> Node:
        path = chain[-1]
        self.texts[path] = text = self._read(path)
        self._characters += len(text)
        if self._characters > MAX_BYTES:
            raise Unreadable(f"the config and its includes are larger than the limit of {MAX_BYTES:,} bytes")
        return self._expand(parse(Document(path, text)), chain, depth)

    def _expand(self, node: Node, chain: tuple[str, ...], depth: int) -> Node:
        if depth > MAX_DEPTH:
            raise ConfigError([node.problem("", f"values are nested deeper than the limit of {MAX_DEPTH}")])
        if isinstance(node.value, list):
            return _holding(node, [self._expand(item, chain, depth + 1) for item in node.value])
        if not isinstance(node.value, dict):
            return node
        own = {key: self._expand(child, chain, depth + 1) for key, child in node.value.items() if key != INCLUDE}
        directive = node.value.get(INCLUDE)
        if directive is None:
            return _holding(node, own)
        names = directive.value if isinstance(directive.value, list) else [directive]
        parts = [self._include(name, chain, depth) for name in names]
        if own and not all(isinstance(part.value, dict) for part in parts):
            raise ConfigError([directive.problem(INCLUDE, "with other keys beside it, it must bring in an object")])
        merged, *later = [*parts, _holding(node, own)] if own or not parts else parts
        for part in later:
            merged = _merge(merged, part)
        return msgspec.structs.replace(merged, included_by=node)

    def _include(self, name: Node, chain: tuple[str, ...], depth: int) -> Node:
        if not isinstance(name.value, str) or "\0" in name.value:
            raise ConfigError([name.problem(INCLUDE, "expected a file name, or a list of them")])
        path = os.path.normpath(os.path.join(os.path.dirname(chain[-1]), name.value))
        self._includes += 1
        try:
            if not any(Path(os.path.realpath(path)).is_relative_to(root) for root in self._roots):
                raise Unreadable("it is outside the config's folder; move it, or set OPENCLAW_INCLUDE_ROOTS")
            if path in chain:
                raise Unreadable("it includes itself")
            if len(chain) > MAX_INCLUDE_DEPTH:
                raise Unreadable(f"includes are nested deeper than the limit of {MAX_INCLUDE_DEPTH}")
            if self._includes > MAX_INCLUDES:
                raise Unreadable(f"there are more includes than the limit of {MAX_INCLUDES}")
            return self._load((*chain, path), depth)
        except Unreadable as error:
            raise ConfigError([name.problem(INCLUDE, f"cannot include {path[:300]}: {error}")]) from None


def walk(node: Node, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Node]]:
    yield path, node
    for key, child in node.children():
        yield from walk(child, (*path, key))


def _holding(node: Node, value: object) -> Node:
    return msgspec.structs.replace(node, value=value)


def _merge(earlier: Node, later: Node) -> Node:
    """Objects merge key by key and arrays are joined. Anything else is replaced."""
    if isinstance(earlier.value, list) and isinstance(later.value, list):
        return _holding(later, earlier.value + later.value)
    if isinstance(earlier.value, dict) and isinstance(later.value, dict):
        shared = {key: _merge(earlier.value[key], child) for key, child in later.value.items() if key in earlier.value}
        return _holding(later, earlier.value | later.value | shared)
    return later
