"""Tool schemas, reduced to what providers accept."""

from collections.abc import Container
from types import UnionType
from typing import Any

# llama.cpp, and the servers built on it, unroll these bounds into a grammar, and some refuse one that grows large.
_REPETITION_BOUNDS = ("minLength", "maxLength", "minItems", "maxItems")
_MAX_REPETITIONS = 1000

_MAPS_OF_SCHEMAS = ("properties", "patternProperties", "$defs", "definitions")
_LITERALS = ("enum", "const", "default", "examples")
# Servers in Go write null for an empty list, and those in PHP [] for an empty object. One such would fail every turn.
_SHAPES: dict[str, type | UnionType] = {
    **dict.fromkeys(_MAPS_OF_SCHEMAS, dict),
    **dict.fromkeys(("anyOf", "oneOf", "allOf", "required", "enum"), list),
    **dict.fromkeys(_REPETITION_BOUNDS, int | float),
    "items": dict | list | bool,
    "additionalProperties": dict | bool,
    "description": str,
}
_NOT_AT_THE_TOP = ("$schema", "anyOf", "oneOf", "allOf", "enum", "not")


def sendable_schema(schema: dict[str, Any], unsupported: Container[str]) -> dict[str, Any]:
    """A looser schema, without the `unsupported` keywords. `broken_bound` checks the bounds that it leaves out."""
    schema = _reduced(schema, unsupported)
    properties: dict[str, Any] = {}
    for variant in (*schema.get("anyOf", ()), *schema.get("oneOf", ()), *schema.get("allOf", ()), schema):
        for name, shape in variant.get("properties", {}).items() if isinstance(variant, dict) else ():
            properties[name] = shape if properties.get(name, shape) == shape else {"anyOf": [properties[name], shape]}
    top = {keyword: value for keyword, value in schema.items() if keyword not in _NOT_AT_THE_TOP}
    return {**top, "type": "object", "properties": properties}


def broken_bound(value: Any, schema: Any, path: str = "arguments") -> str | None:
    """What to tell the model if a string or an array in `value` is longer or shorter than `schema` allows."""
    if not isinstance(schema, dict):
        return None
    schema = _sound(schema)
    members = [(value, member, path) for member in schema.get("allOf", ())]
    if isinstance(value, dict):
        members += [(value[name], shape, name) for name, shape in schema.get("properties", {}).items() if name in value]
    elif isinstance(value, str | list):
        unit, noun = ("Length", "characters") if isinstance(value, str) else ("Items", "items")
        if len(value) > (most := schema.get(f"max{unit}", len(value))):
            return f"`{path}` may have at most {most} {noun}, not {len(value)}."
        if len(value) < (least := schema.get(f"min{unit}", 0)):
            return f"`{path}` must have at least {least} {noun}, not {len(value)}."
        members += [(item, schema.get("items"), path) for item in value] if isinstance(value, list) else []
    variants = (*schema.get("anyOf", ()), *schema.get("oneOf", ()))
    problems = [broken_bound(value, variant, path) for variant in variants if variant != {"type": "null"}]
    if problems and all(problems):
        return problems[0]
    return next(filter(None, (broken_bound(*member) for member in members)), None)


def _sound(schema: dict[str, Any]) -> dict[str, Any]:
    return {keyword: value for keyword, value in schema.items() if isinstance(value, _SHAPES.get(keyword, object))}


def _reduced(schema: Any, unsupported: Container[str]) -> Any:
    if isinstance(schema, list):
        return [_reduced(member, unsupported) for member in schema]
    if not isinstance(schema, dict):
        return schema
    reduced: dict[str, Any] = {}
    for keyword, value in _sound(schema).items():
        too_large = keyword in _REPETITION_BOUNDS and value > _MAX_REPETITIONS
        if keyword in unsupported or too_large:
            continue
        if keyword in _MAPS_OF_SCHEMAS:
            reduced[keyword] = {name: _reduced(member, unsupported) for name, member in value.items()}
        else:
            reduced[keyword] = value if keyword in _LITERALS else _reduced(value, unsupported)
    if reduced.get("type") == "array":
        reduced.setdefault("items", {})  # OpenAI insists on it.
    return reduced
