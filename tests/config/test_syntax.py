import json

import json5
import pytest
from hypothesis import given
from hypothesis import strategies as st

from supervisor.config.file.syntax import Document, parse
from supervisor.config.problems import ConfigError

SCALARS = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text()
VALUES = st.recursive(SCALARS, lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner), max_leaves=8)


def read(text):
    return parse(Document("f", text)).plain()


@given(VALUES, st.booleans())
def test_reads_json(value, ascii_only):
    assert read(json.dumps(value, ensure_ascii=ascii_only, indent=1)) == value


@pytest.mark.parametrize(
    "text",
    [
        "{a: 1, $b_: 'it\\'s', \"c\": [1, 2,],}",
        "// note\n/* a */ {ключ: 'значение', /* b */ b: /* c */ 2 // d\n}",
        "[0x1F, +1, .5, 5., -Infinity, 1e3]",
        "['a\\\nb', \"tab\there\", '\\x41\\u00e9', 'http://x/*y*/']",
        "{\\u0061b: 1, true: false, null: null}",
        "{a:1//c\r\n,b:2}",
    ],
)
def test_agrees_with_the_json5_library(text):
    assert read(text) == json5.loads(text)


@given(st.text(alphabet="{}[]:,\"'\\/*\n a1.-", max_size=12))
def test_accepts_exactly_what_the_json5_library_accepts(text):
    try:
        expected = json5.loads(text)
    except ValueError:
        with pytest.raises(ConfigError):
            read(text)
    else:
        assert read(text) == expected


def test_joins_the_halves_of_an_escaped_emoji():
    assert read("'\\ud83e\\udd9e'") == "🦞"


@pytest.mark.parametrize(
    ("text", "line", "path", "words"),
    [
        ("{\n a: 1\n b: 2\n}", 2, "a", 'expected "," or "}"'),
        ("{\n a: {\n  key: sk-secret\n }\n}", 3, "a.key", "text needs quotes"),
        ("{\n a: 'sk-secret\n}", 2, "", "string is not closed"),
        ("{\n a: [1,\n", 3, "a.1", "ends too early"),
        ("{\n a: “sk-secret”\n}", 2, "a", "typographic quotes"),
        ("{\n # secret\n}", 2, "", "begins with //"),
        ('{a: "C:\\users\\secret"}', 1, "a", "backslash as two"),
        ("{}\n}", 2, "", "after the end"),
        ("[" * 100_000, 1, "", "deeper than the limit of 64"),
        ("[" + "1," * 500_000, 1, "49999", "more values than the limit"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_fault_is_placed_and_never_quoted(text, line, path, words):
    with pytest.raises(ConfigError) as raised:
        read(text)
    (problem,) = raised.value.problems
    assert (problem.line, problem.path) == (line, path)
    assert words in problem.message
    assert "secret" not in problem.message
