"""From what an MCP server says to what a model is given."""

import base64

import msgspec
from mcp import types

from agentproc.protocol.messages import Image, Text
from agentproc.protocol.tools import ToolDefinition, ToolResult
from supervisor.features.webtools.pictures import picture_block

_MAX_PICTURES = 8
_DESCRIPTION_CHARS = 4000
_SHORT_CHARS = 40


def definition_of(tool: types.Tool) -> ToolDefinition:
    schema = {"properties": {}, **tool.input_schema, "type": "object"}  # Providers refuse a schema without these.
    return ToolDefinition(tool.name, (tool.description or tool.title or tool.name)[:_DESCRIPTION_CHARS], schema)


def result_of(answer: types.CallToolResult) -> ToolResult:
    """All of its text and structured content in one block, then its pictures."""
    blocks = [_block(block) for block in answer.content]
    texts = [block for block in blocks if isinstance(block, str)]
    if (unsaid := _not_in(texts, answer.structured_content)) is not None:
        texts.append(msgspec.json.encode(unsaid).decode())
    pictures = [block for block in blocks if isinstance(block, Image)][:_MAX_PICTURES]
    return ToolResult([Text("\n".join(texts) or "(no text)"), *pictures], answer.is_error)


def _not_in(texts: list[str], structured: object) -> object:
    """The structured content without what the text repeats, or None if that is all of it.

    Servers repeat it whole as JSON, or give the text as one of its fields, or a block for each item of a list.
    """
    if not texts:
        return structured
    values = [_json_value(text) for text in texts]
    said = [*texts, *values, texts, values, "\n".join(texts)]
    if structured in said:
        return None
    if not isinstance(structured, dict):
        return structured
    # Beside other fields, a short value is kept: its name may be what gives it meaning.
    repeated = {
        name
        for name, value in structured.items()
        if value in said and (len(structured) == 1 or len(str(value)) > _SHORT_CHARS)
    }
    return {name: value for name, value in structured.items() if name not in repeated} or None


def _json_value(text: str) -> object:
    try:
        return msgspec.json.decode(text)
    except (msgspec.DecodeError, RecursionError):
        return text


def _block(block: types.ContentBlock) -> str | Image:
    match block:
        case types.TextContent():
            return block.text
        case types.ImageContent():
            try:
                return picture_block(base64.b64decode(block.data))
            except Exception:  # Pillow's decoders raise many kinds.
                return "[a picture that cannot be read]"
        case types.EmbeddedResource(resource=types.TextResourceContents() as resource):
            return resource.text
        case types.EmbeddedResource():
            return f"[binary resource {block.resource.uri}]"
        case types.ResourceLink():
            return f"[{block.name}]({block.uri})"
    return f"[{block.type}, which cannot be shown]"
