"""Markdown as a tree of a few harmless elements, so that the page never parses markup.

A node is a string, or `[tag, attributes, *children]`.
"""

from functools import lru_cache

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

Node = str | list[object]

_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
_LINK_SCHEMES = ("http://", "https://", "mailto:")
_MAX_PARSED_CHARS = 100_000


def tree(text: str) -> list[Node]:
    if len(text) > _MAX_PARSED_CHARS:
        return [["pre", {}, text]]
    try:
        return _children(SyntaxTreeNode(_PARSER.parse(text)))
    except RecursionError:
        return [["pre", {}, text]]


settled_tree = lru_cache(maxsize=128)(tree)


def _children(parent: SyntaxTreeNode) -> list[Node]:
    return [node for child in parent.children for node in _nodes(child)]


def _nodes(node: SyntaxTreeNode) -> list[Node]:
    match node.type:
        case "fence" | "code_block":
            return [["pre", {}, node.content.removesuffix("\n")]]
        case "code_inline":
            return [["code", {}, node.content]]
        case "softbreak" | "hardbreak":
            return [["br", {}]]
        case "link" | "image":  # An image becomes a link: loading it would tell its host what the model put in the URL.
            target = str(node.attrs.get("href") or node.attrs.get("src") or "")
            label = _children(node) or [target]
            return [["a", {"href": target}, *label]] if target.lower().startswith(_LINK_SCHEMES) else label
        case "ordered_list":
            return [["ol", {"start": node.attrs.get("start", 1)}, *_children(node)]]
    if node.tag and not node.hidden:
        return [[node.tag, {}, *_children(node)]]
    return _children(node) if node.children else [node.content]
