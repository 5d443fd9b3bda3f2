"""Which files are notes, and reading them. No link below the workspace or an extra path is followed."""

import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from agentproc.protocol.frames import CallFailed
from agentproc.protocol.memory import Excerpt, Notebook, ReadMemory
from agentproc.workspace.files import MEMORY, read_beneath

MAX_EXCERPT_CHARS = 12_000


class Source(NamedTuple):
    """A note, or a folder of them."""

    root: str
    relative: str

    def name(self, notebook: Notebook) -> str:
        """As hits give it."""
        return self.relative if self.root == notebook.workspace else os.path.join(self.root, self.relative)

    def lines(self) -> list[str]:
        """Numbered as an editor would: only a line feed ends one."""
        text = read_beneath(Path(self.root), self.relative).decode("utf-8-sig", "replace")
        return text.replace("\r\n", "\n").removesuffix("\n").split("\n")


def walk(notebook: Notebook) -> Iterator[tuple[Source, os.stat_result]]:
    waiting = _sources(notebook)
    while waiting:
        root, relative = source = waiting.pop()
        with suppress(OSError):
            status = os.lstat(path := f"{root}/{relative}")
            if stat.S_ISDIR(status.st_mode):
                waiting += [Source(root, f"{relative}/{name}") for name in os.listdir(path) if _is_listed(name)]
            elif stat.S_ISREG(status.st_mode) and _is_markdown(relative):
                yield source, status


def excerpt(request: ReadMemory) -> Excerpt:
    source = _locate(request.notebook, request.path)
    name = source.name(request.notebook)
    try:
        lines = source.lines()
    except FileNotFoundError:  # Today's note is often asked for before it is written.
        return Excerpt(name, "")
    except OSError as error:
        raise CallFailed(f"{name} cannot be read: {error.strerror}") from None
    first = request.first_line - 1
    text = "\n".join(lines[first : first + request.lines])
    if len(text) > MAX_EXCERPT_CHARS:
        text = text[:MAX_EXCERPT_CHARS].rpartition("\n")[0] or f"{text[:MAX_EXCERPT_CHARS]}… [the line goes on]"
    last = request.first_line + text.count("\n")
    return Excerpt(name, text, last + 1 if last < len(lines) else None)


def _sources(notebook: Notebook) -> list[Source]:
    sources = [Source(notebook.workspace, MEMORY), Source(notebook.workspace, "memory")]
    for path in map(Path, notebook.extra_paths):
        root = notebook.workspace if path.is_relative_to(notebook.workspace) else str(path.parent)
        sources.append(Source(root, str(path.relative_to(root))))
    return sources


def _locate(notebook: Notebook, typed: str) -> Source:
    path = Path(os.path.normpath(os.path.join(notebook.workspace, typed.strip())))
    for root, relative in _sources(notebook):
        if path.is_relative_to(Path(root, relative)) and _is_markdown(path.name) and "\0" not in typed:
            return Source(root, str(path.relative_to(root)))
    raise CallFailed(f"{typed[:200]!r} is not a note: give {MEMORY}, or a Markdown file that memory_search named")


def _is_markdown(name: str) -> bool:
    return name.lower().endswith(".md")


def _is_listed(name: str) -> bool:
    """A name that is not UTF-8 could be neither stored nor asked for."""
    return not name.startswith(".") and name == name.encode(errors="replace").decode()
