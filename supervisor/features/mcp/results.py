"""From what an MCP server says to what a model is given."""

import base64

import msgspec
from mcp import types

from agentproc.protocol.messages import Image, Text
from agentproc.protocol.tools import ToolDefinition, ToolResult
from supervisor.features.webtools.pictures import picture_block

_MAX_PICTURES = 8
_DESCRIPTION_CHARS = 4000


def definition_of(tool: types.Tool) -> ToolDefinition:
    schema = {"properties": {}, **tool.input_schema, "type": "object"}  # Providers refuse a schema without these.
    return ToolDefinition(tool.name, (tool.description or tool.title or tool.name)[:_DESCRIPTION_CHARS], schema)


def result_of(answer: types.CallToolResult) -> ToolResult:
    """All of its text in one block, then its pictures."""
    blocks = [_block(block) for block in answer.content]
    texts = [block for block in blocks if isinstance(block, str)]
    if not texts and answer.structured_content is not None:
        texts = [msgspec.json.encode(answer.structured_content).decode()]
    pictures = [block for block in blocks if isinstance(block, Image)][:_MAX_PICTURES]
    return ToolResult([Text("\n".join(texts) or "(no text)"), *pictures], answer.is_error)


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
