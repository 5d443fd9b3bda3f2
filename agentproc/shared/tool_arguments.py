"""A tool's arguments as a struct: the one source of the schema that a model sees and of the check of what it sends."""

from contextlib import suppress
from typing import Any, TypeVar

import msgspec
from msgspec import inspect

from agentproc.protocol.frames import CallFailed
from agentproc.protocol.tools import ToolDefinition

# For `Meta(extra=...)`. An advanced argument is kept from a small model, which is confused by choices.
ADVANCED = {"advanced": True}
# Accepted, but not worth the room in every request.
UNLISTED = {"unlisted": True}

_SCALARS = {
    inspect.StrType: "string",
    inspect.IntType: "integer",
    inspect.FloatType: "number",
    inspect.BoolType: "boolean",
}

StructT = TypeVar("StructT", bound=msgspec.Struct)


def define_tool(name: str, description: str, kind: type[msgspec.Struct], *, small: bool = False) -> ToolDefinition:
    """The schema is in the subset that every provider takes: no references or bounds, and a union's first type only."""
    left_out = (UNLISTED, ADVANCED) if small else (UNLISTED,)
    return ToolDefinition(name, description, _schema(inspect.type_info(kind), left_out) or {})


def parse_arguments(kind: type[StructT], given: dict[str, Any]) -> StructT:
    """Enforce types and bounds, or raise `CallFailed`. Nulls, unknown names and values sent as text are forgiven."""
    try:
        return msgspec.convert({name: value for name, value in given.items() if value is not None}, kind, strict=False)
    except msgspec.ValidationError as error:
        if decoded := _sent_as_text(kind, given):
            return parse_arguments(kind, given | decoded)
        raise CallFailed(f"Bad arguments: {str(error).replace('`$.', '`')}") from None


def _sent_as_text(kind: type[msgspec.Struct], given: dict[str, Any]) -> dict[str, Any]:
    """The objects and lists that came as their JSON, as from servers that read tool calls out of XML."""
    decoded = {}
    for name, schema in (_schema(inspect.type_info(kind), ()) or {})["properties"].items():
        if schema["type"] in ("object", "array") and isinstance(given.get(name), str):
            with suppress(msgspec.DecodeError, RecursionError):
                decoded[name] = msgspec.json.decode(given[name].strip() or "null", type=dict | list | None)
    return decoded


def _schema(node: inspect.Type, left_out: tuple[object, ...]) -> dict[str, Any] | None:
    match node:
        case inspect.Metadata() if node.extra in left_out:
            return None
        case inspect.Metadata():
            return (_schema(node.type, left_out) or {}) | (node.extra_json_schema or {})
        case inspect.UnionType():
            return _schema(node.types[0], left_out)
        case inspect.StructType():
            properties = {field.encode_name: _schema(field.type, left_out) for field in node.fields}
            return {
                "type": "object",
                "properties": {name: value for name, value in properties.items() if value},
                "required": [field.encode_name for field in node.fields if field.required],
            }
        case inspect.ListType():
            return {"type": "array", "items": _schema(node.item_type, left_out)}
        case inspect.DictType(value_type=inspect.AnyType()):
            return {"type": "object"}
        case inspect.DictType():
            return {"type": "object", "additionalProperties": _schema(node.value_type, left_out)}
        case inspect.LiteralType():
            return {"type": "string", "enum": list(node.values)}
    return {"type": _SCALARS[type(node)]}
