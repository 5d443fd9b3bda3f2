"""Tool schemas, reduced to what providers accept."""

from collections.abc import Container
from typing import Any

from agentproc.protocol.models import ModelSpec

# llama.cpp, and the servers built on it, unroll these bounds into a grammar, and refuse one that repeats this often.
_REPETITION_BOUNDS = ("minLength", "maxLength", "minItems", "maxItems")
_MAX_REPETITIONS = 1000

_MAPS_OF_SCHEMAS = ("properties", "patternProperties", "$defs", "definitions")
_LITERALS = ("enum", "const", "default", "examples")
_NOT_AT_THE_TOP = ("$schema", "anyOf", "oneOf", "allOf", "enum", "not")


def sendable_schema(schema: dict[str, Any], model: ModelSpec) -> dict[str, Any]:
    """A looser schema. A tool checks its arguments against its own, so what is left out here still holds."""
    schema = _reduced(schema, model.compat.get("unsupportedToolSchemaKeywords", ()))
    properties: dict[str, Any] = {}
    for variant in (*schema.get("anyOf", ()), *schema.get("oneOf", ()), *schema.get("allOf", ()), schema):
        for name, shape in variant.get("properties", {}).items():
            properties[name] = shape if properties.get(name, shape) == shape else {"anyOf": [properties[name], shape]}
    top = {keyword: value for keyword, value in schema.items() if keyword not in _NOT_AT_THE_TOP}
    return {**top, "type": "object", "properties": properties}


def _reduced(schema: Any, unsupported: Container[str]) -> Any:
    if isinstance(schema, list):
        return [_reduced(member, unsupported) for member in schema]
    if not isinstance(schema, dict):
        return schema
    reduced: dict[str, Any] = {}
    for keyword, value in schema.items():
        too_large = keyword in _REPETITION_BOUNDS and isinstance(value, int) and value > _MAX_REPETITIONS
        if keyword in unsupported or too_large:
            continue
        if keyword in _MAPS_OF_SCHEMAS and isinstance(value, dict):
            reduced[keyword] = {name: _reduced(member, unsupported) for name, member in value.items()}
        else:
            reduced[keyword] = value if keyword in _LITERALS else _reduced(value, unsupported)
    if reduced.get("type") == "array":
        reduced.setdefault("items", {})  # OpenAI insists on it.
    return reduced
