import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from supervisor.config.editing.editor import APPEND, REMOVE, edit_config, editing, written_config
from supervisor.config.file import syntax
from supervisor.config.problems import ConfigError


def edited(home, text, changes):
    home.state.mkdir(exist_ok=True)
    home.config.write_bytes(text.encode())
    with editing(home.paths, {}) as draft:
        for path, value in changes.items():
            draft.change(path, value)
        draft.save()
    return home.config.read_bytes().decode()


@pytest.mark.parametrize(
    ("before", "changes", "after"),
    [
        ("{\n  a: 1, // one\n}\n", {("a",): "é"}, '{\n  a: "é", // one\n}\n'),
        ("{\n  a: 1 // one\n}", {("b",): 2}, "{\n  a: 1, // one\n  b: 2\n}"),
        ("\ufeff{\r\n\ta: 1,\r\n}\r\n", {("b", "c"): 2}, "\ufeff{\r\n\ta: 1,\r\n\tb: {\r\n\t\tc: 2\r\n\t},\r\n}\r\n"),
        ('{\n  "a": 1\n}', {("b",): [1, 2]}, '{\n  "a": 1,\n  "b": [1, 2]\n}'),
        ("{ a: { b: 1 } }", {("a", "x/y"): 2}, '{ a: { b: 1, "x/y": 2 } }'),
        ("{\n  a: [ // none yet\n  ],\n}", {("a", APPEND): 1}, "{\n  a: [ // none yet\n    1\n  ],\n}"),
        ('{\n  "a": 1,\n  "b": 2\n}', {("b",): REMOVE}, '{\n  "a": 1\n}'),
        ("{\n  // why\n  a: 1, // so\n  b: 2,\n}", {("a",): REMOVE}, "{\n  // why\n  // so\n  b: 2,\n}"),
        ("{ a: [1, 2, 3] }", {("a", 1): REMOVE}, "{ a: [1, 3] }"),
        ("{ a: 1, a: 2, b: 3 }", {("a",): REMOVE}, "{ b: 3 }"),
        ("{ a: 1, b: 2, b: 3 }", {("b",): REMOVE}, "{ a: 1, }"),
        ("{a: [\n 1, // gran\n 2,\n 3,\n 4\n]}", {("a",): [1]}, "{a: [\n 1 // gran\n]}"),
        ("{a: [\n 1,\n 2, // kid\n 3,\n]}", {("a",): [2]}, "{a: [\n 2, // kid\n]}"),
        ("{a: [\n 1, // gran\n 2, // kid\n]}", {("a",): [1, 2, 3]}, "{a: [\n 1, // gran\n 2, // kid\n 3,\n]}"),
        ("{a: {\n b: 1, // bee\n c: 2,\n}}", {("a",): {"b": True}}, "{a: {\n b: true, // bee\n}}"),
        ('{model: "a/b"}', {("model", "fallbacks"): ["c/d"]}, '{model: { primary: "a/b", fallbacks: ["c/d"] }}'),
    ],
)
def test_only_the_value_changes(home, before, changes, after):
    assert edited(home, before, changes) == after


KEYS = st.sampled_from(["a", "b", "c d", 'e"'])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(0, 2) | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(KEYS, inner),
    max_leaves=8,
)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow])
@given(VALUES, VALUES, st.sampled_from([None, 0, 2]))
def test_any_value_can_replace_any_other_and_json_stays_json(home, old, new, indent):
    text = edited(home, json.dumps({"x": old, "y": 1}, indent=indent), {("x",): new})
    assert json.dumps(json.loads(text), sort_keys=True) == json.dumps({"x": new, "y": 1}, sort_keys=True)


@pytest.mark.parametrize(
    "after", [[], [{"id": -n, "new": [n]} for n in range(600)], [{"id": n} for n in range(0, 300, 3)]]
)
def test_a_file_is_parsed_a_few_times_however_many_items_change(home, monkeypatch, after):
    parsed, whole = [], syntax._Parser.whole
    monkeypatch.setattr(syntax._Parser, "whole", lambda parser: parsed.append(1) or whole(parser))
    before = json.dumps({"x": [{"id": n, "old": n} for n in range(300)]}, indent=2)
    assert json.loads(edited(home, before, {("x",): after})) == {"x": after}
    assert len(parsed) < 10


def test_a_change_goes_to_the_file_that_holds_the_value(home):
    home.write_config("")
    part = home.state / "part"
    part.write_text("{ a: 1, /* keep */ b: 1 }")
    root = "{ x: { $include: 'part' }, y: { $include: 'part', b: 2 } }"
    assert edited(home, root, {("x", "a"): 5, ("x", "c"): 6}) == root
    assert part.read_text() == "{ a: 5, /* keep */ b: 1, c: 6 }"
    assert edited(home, root, {("x",): REMOVE, ("y", "b"): REMOVE}) == "{ y: { $include: 'part' } }"
    assert written_config(home.paths, {}) == {"y": {"a": 5, "c": 6}}


def test_an_invalid_change_writes_nothing(home):
    home.write_config("{}")
    with pytest.raises(ConfigError, match=r"gateway\.port"):
        edit_config(home.paths, {("logging", "level"): "debug", ("gateway", "port"): "many"}, {})
    assert home.config.read_text() == "{}"


def test_references_links_and_permissions_stay(home):
    real = home.path / "real.json5"
    real.write_text("{gateway: {auth: {token: '${TOKEN}'}}}")
    real.chmod(0o640)
    home.state.mkdir()
    home.config.symlink_to(real)
    assert edit_config(home.paths, {("gateway", "port"): 1}, {"TOKEN": "marker"}).http.port == 1
    assert real.read_text() == "{gateway: {auth: {token: '${TOKEN}'}, port: 1}}"
    assert real.stat().st_mode & 0o777 == 0o640


def test_edits_at_the_same_time_are_all_kept(home):
    def add(number):
        edit_config(home.paths, {("commands", "ownerAllowFrom", APPEND): number}, {})

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(add, range(8)))
    assert sorted(written_config(home.paths, {})["commands"]["ownerAllowFrom"]) == list(range(8))
    assert home.config.stat().st_mode & 0o777 == 0o600
