import pytest

from agentproc.providers.schemas import broken_bound, sendable_schema

LONG = {"type": "string", "maxLength": 65536}
SCHEMA = {
    "type": "object",
    "properties": {
        "text": LONG,
        "note": {"anyOf": [LONG, {"type": "null"}]},
        "rows": {"type": "array", "minItems": 1, "items": {"type": "object", "properties": {"cell": LONG}}},
        "pattern": {"type": "string", "pattern": "^a"},
    },
}


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        ({"text": "ä" * 65536, "note": None, "rows": [{"cell": 7}], "other": "x" * 70_000}, None),
        ({"text": "x" * 65537}, "`text` may have at most 65536 characters, not 65537."),
        ({"note": "x" * 65537}, "`note` may have at most 65536 characters, not 65537."),
        ({"rows": [{}, {"cell": "x" * 65537}]}, "`cell` may have at most 65536 characters, not 65537."),
        ({"rows": []}, "`rows` must have at least 1 items, not 0."),
    ],
)
def test_bounds_hold_on_our_side(arguments, problem):
    assert "65536" not in str(sendable_schema(SCHEMA, ()))
    assert broken_bound(arguments, SCHEMA) == problem


@pytest.mark.parametrize("keyword", ["properties", "required", "anyOf", "allOf", "enum", "maxLength", "items"])
def test_a_keyword_whose_value_has_the_wrong_shape_is_skipped(keyword):
    for wrong in (None, "5"):
        schema = {"properties": {"a": {keyword: wrong}}, "anyOf": [{keyword: wrong}], keyword: wrong}
        properties = {} if keyword == "properties" else {"a": {}}
        assert sendable_schema(schema, ()) == {"type": "object", "properties": properties}
        assert broken_bound({"a": "text"}, schema) is None


def test_an_unsupported_keyword_goes_but_an_argument_of_that_name_stays():
    schema = sendable_schema(SCHEMA, ["pattern"])
    assert schema["properties"]["pattern"] == {"type": "string"}
