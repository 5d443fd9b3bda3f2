import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from supervisor.base.errors import UserError
from supervisor.config.file.syntax import Document, parse
from supervisor.frontends.ui.redaction import HiddenText
from tests.ui.visitor import Caller


def hidden(text, known=()):
    document = Document("openclaw.json", text)
    return HiddenText(document, parse(document), known)


@pytest.mark.parametrize(
    "text",
    [
        "{gateway: {auth: {token: 'hunter2'}}}",
        '{"apiKey": "hunter2\\u00e9\\"x"}',
        "{env: {ANY_NAME: 'hunter2'}}",
        "{mcp: {headers: {Authorization: ['Bearer hunter2']}}}",
        "{proxy: 'http://me:hunter2@proxy.example/'}",
        "{botToken: 'hunter2', botToken: 'newer'}",
        '\ufeff{\r\n// apiKey: "hunter2",\r\n}',
        "{/* old token: hunter2hunter2 */}",
        "{url: 'https://tools.example/mcp?api_key=hunter2hunter2&x=1'}",
        "{args: ['--api-key', 'hunter2hunter2']}",
        "{token: 'hunter2-and-more', note: 'it is hunter2-and-more'}",
        "{note: 'known-hunter2 and __HIDDEN_1__'}",
    ],
)
def test_a_secret_is_hidden_and_comes_back(text):
    shown = hidden(text, ["known-hunter2"])
    assert "hunter2" not in shown.text
    assert shown.restore(shown.text) == text


def test_references_and_ordinary_values_are_shown():
    text = "{apiKey: '${KEY}', token: {source: 'env', id: 'T'}, mainKey: 'main', maxTokens: 400000000000, secret: ''}"
    assert hidden(text).text == text


@given(st.dictionaries(st.sampled_from(["token", "name", "env", "password"]), st.text() | st.integers(0, 10**9)))
def test_an_unedited_file_is_saved_as_it_was(config):
    shown = hidden(text := json.dumps(config, ensure_ascii=False))
    assert shown.restore(shown.text) == text


def test_a_placeholder_may_move_or_go_but_not_be_altered():
    shown = hidden("{a: {token: 'one'}, b: {token: 'two'}}")
    assert shown.restore("{c: {token: '__HIDDEN_2__'}}") == "{c: {token: 'two'}}"
    assert shown.removed_by("{c: {token: '__HIDDEN_2__'}}") == 1
    for altered in ("__HIDDEN_1_", "_HIDDEN_1__", "__HIDDEN_3__", "__HIDDEN_0__", "__HIDEN_1__", "__HIDDEN___"):
        with pytest.raises(UserError, match="was altered"):
            shown.restore(f"{{token: '{altered}'}}")


def test_an_include_is_edited_and_another_editors_change_is_kept(gateway, home):
    home.state.mkdir()
    (include := home.state / "env.json5").write_text("{ PLAIN_NAME: 'hunter2' }")
    gateway.start({"env": {"$include": "env.json5"}})
    caller = Caller(gateway)
    opened = caller.call("ReadConfig", file=str(include))
    assert opened["text"] == "{ PLAIN_NAME: '__HIDDEN_1__' }"
    caller.call("EditConfig", **opened | {"text": "{ RENAMED: '__HIDDEN_1__' }"}, save=True)
    assert include.read_text() == "{ RENAMED: 'hunter2' }"

    opened = caller.call("ReadConfig")
    broken = caller.error("EditConfig", **opened | {"text": "{\n\n oops }"}, save=True)
    assert broken["problems"][0]["line"] == 3
    home.cli("config", "set", "logging.level", "debug")
    theirs = home.config.read_text()
    assert caller.error("EditConfig", **opened, save=True)["kind"] == "conflict"
    assert home.config.read_text() == theirs
    (home.state / ".env").write_text("KEY=1")
    assert "not part of the config" in caller.error("ReadConfig", file=str(home.state / ".env"))["message"]


def test_the_file_editor_stays_in_the_workspace(gateway, home):
    gateway.start()
    caller = Caller(gateway)
    (outside := home.path / "outside.txt").write_text("not the agent's")
    (home.workspace / "link").symlink_to(outside)
    (home.workspace / "photo").write_bytes(b"\xff\xd8")

    def refusal(kind, path, **more):
        return caller.error("InWorkspace", agentId="main", request={"type": kind, "path": path, **more})["message"]

    for path in ("link", "../../outside.txt", str(outside)):
        assert "outside the workspace" in refusal("ReadTextFile", path)
        assert "outside the workspace" in refusal("WriteTextFile", path, text="x")
    assert "not UTF-8" in refusal("ReadTextFile", "photo")
    assert "already exists" in refusal("WriteTextFile", "AGENTS.md", text="")
    assert "is not a path" in refusal("ListFolder", "a\0b")
