"""The smallest edits that turn a written value into another, so that the comments within it stay."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import msgspec

from supervisor.config.file.rewriting import Rewriter
from supervisor.config.file.syntax import Document, Node

# In JSON, unlike in Python, `1` is not `true`.
_comparable = msgspec.json.Encoder(order="sorted").encode


class ConfigEdit(NamedTuple):
    document: Document
    offset: int
    make: Callable[[Rewriter], None]


def removal(node: Node) -> ConfigEdit:
    node = node.included_by or node
    return ConfigEdit(node.document, node.start, lambda rewriter: rewriter.remove(node.start))


def extension(container: Node, more: dict[str, Any] | list[Any]) -> ConfigEdit:
    return ConfigEdit(container.document, container.end - 1, lambda rewriter: rewriter.extend(container.start, more))


def surplus(node: Node, value: Any) -> Iterator[ConfigEdit]:
    """Removals of the keys and items for which `value` has no place. Items that it no longer holds go first."""
    if isinstance(node.value, dict) and isinstance(value, dict):
        for key, child in node.value.items():
            yield from surplus(child, value[key]) if key in value else [removal(child)]
    elif isinstance(node.value, list) and isinstance(value, list):
        if (excess := len(node.value) - len(value)) > 0:
            wanted = set(map(_comparable, value))
            yield from map(removal, sorted(node.value, key=lambda n: _comparable(n.plain()) not in wanted)[-excess:])
        else:
            for child, item in zip(node.value, value, strict=False):
                yield from surplus(child, item)


def differences(node: Node, value: Any) -> Iterator[ConfigEdit]:
    """For a node that has no `surplus`."""
    if isinstance(node.value, dict) and isinstance(value, dict):
        for key, child in node.value.items():
            yield from differences(child, value[key])
        if more := {key: item for key, item in value.items() if key not in node.value}:
            yield extension(node, more)
    elif isinstance(node.value, list) and isinstance(value, list):
        for child, item in zip(node.value, value, strict=False):
            yield from differences(child, item)
        if rest := value[len(node.value) :]:
            yield extension(node, rest)
    elif _comparable(node.plain()) != _comparable(value):
        yield ConfigEdit(node.document, node.start, lambda rewriter: rewriter.replace(node.start, value))


def edited_texts(edits: Iterable[ConfigEdit]) -> dict[str, str]:
    """By path. Each file is parsed once, however many edits it gets."""
    once = {(edit.document.path, edit.offset): edit for edit in edits}  # A file may be included twice.
    rewriters: dict[str, Rewriter] = {}
    for place in sorted(once, reverse=True):
        document, _, make = once[place]
        if document.path not in rewriters:
            rewriters[document.path] = Rewriter(document)
        make(rewriters[document.path])
    return {path: rewriter.text for path, rewriter in rewriters.items()}
