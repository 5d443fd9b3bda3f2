import json
from pathlib import Path

import pytest

from supervisor.config.editing.editor import written_config
from supervisor.config.masking import MASK
from supervisor.gateway.core.lock import hold_state


def test_validate(home):
    home.write_config("{\n discovery: {},\n tools: {alow: []},\n}")
    report = home.json("config", "validate", status=78)
    assert not report["valid"]
    assert [(error["path"], error["line"]) for error in report["errors"]] == [("tools.alow", 3)]
    assert [warning["path"] for warning in report["warnings"]] == ["discovery"]
    home.write_config("{}")
    assert home.cli("config", "validate").stdout == f"{home.config} is valid\n"


def test_get_masks_secrets_wherever_they_are(home):
    provider = {"apiKey": "marker", "baseUrl": "http://u:marker@x", "headers": {"X-A": "marker"}, "maxTokens": 5}
    channels = {"other": {"appPassword": "marker", "token": "${TOKEN}"}}
    home.write_config({"models": {"providers": {"a.b": provider}}, "env": {"K": "marker"}, "channels": channels})
    whole = home.cli("config", "get").stdout
    assert "marker" not in whole
    assert json.loads(whole)["channels"] == {"other": {"appPassword": MASK, "token": "${TOKEN}"}}
    assert home.cli("config", "get", 'models.providers["a.b"].maxTokens').stdout == "5\n"
    assert home.cli("config", "get", "env.K", "--reveal").stdout == "marker\n"
    assert 'did you mean "models"' in home.cli("config", "get", "modls", status=1).stderr


def test_set_reads_a_value_as_it_was_meant(home):
    home.write_config("// mine\n{agents: {list: [{id: 'a'}]}}")
    home.cli("config", "set", "gateway.port", "19001")
    home.cli("config", "set", "gateway.auth.token", "12345")
    home.cli("config", "set", "agents.list[0].name", "+15550100")
    home.cli("config", "set", "agents.list", "[{id: 'a', default: true}, {id: 'b'}]", "--merge")
    assert written_config(home.paths) == {
        "agents": {"list": [{"id": "a", "name": "+15550100", "default": True}, {"id": "b"}]},
        "gateway": {"port": 19001, "auth": {"token": "12345"}},
    }
    assert home.config.read_text().startswith("// mine\n")


def test_a_bad_set_changes_nothing(home):
    home.write_config("{}")
    assert "whole number" in home.cli("config", "set", "gateway.port", "many", status=78).stderr
    assert '"workspace"' in home.cli("config", "set", "agents.defaults.worksapce", "~/w", status=78).stderr
    assert "not JSON5" in home.cli("config", "set", "tools.deny", '["exec"', status=1).stderr
    assert "masked" in home.cli("config", "set", "gateway.auth.token", MASK, status=1).stderr
    assert home.config.read_text() == "{}"


def test_a_bad_config_can_be_fixed_one_key_at_a_time(home):
    home.write_config("{gateway: {port: 'x'}, tools: {alow: []}}")
    assert "gateway.port" in home.cli("config", "unset", "tools.alow").stderr
    home.cli("config", "set", "gateway.port", "0")
    assert home.config.read_text() == "{gateway: {port: 0}, tools: {}}"


def test_adding_an_agent_leaves_main_its_data(home):
    home.write_config("{\n  // ours\n  agents: { defaults: { workspace: '~/w' } },\n}")
    home.cli("agents", "add", "Front Desk", "--bind", "telegram:*", "--workspace", "desk")
    listed = home.json("agents", "list", "--bindings")
    assert [(agent["id"], agent["workspace"], agent["bindings"]) for agent in listed] == [
        ("main", str(home.path / "w"), []),
        ("front-desk", str(home.path / "desk"), ["telegram accountId=*"]),
    ]
    assert (home.path / "desk" / "AGENTS.md").exists()
    assert "// ours" in home.config.read_text()
    assert "already" in home.cli("agents", "add", "front-desk", status=1).stderr


def test_deleting_an_agent_sets_its_data_aside_and_frees_its_id(home):
    home.write_config({"clawherd": {"defaults": {"memoryMb": 500}}})
    home.cli("agents", "add", "kids", "--bind", "telegram")
    home.cli("config", "set", "clawherd.agents.kids.memoryMb", "100")
    (home.state / "workspace-kids" / "notes.md").write_text("precious")
    home.paths.sessions("kids").mkdir(parents=True)
    (home.paths.sessions("kids") / "a.jsonl").write_text("history")
    assert "--force" in home.cli("agents", "delete", "kids", status=1).stderr
    kept = Path(home.json("agents", "delete", "kids", "--force")["setAside"])
    assert [file.read_text() for name in ("notes.md", "a.jsonl") for file in kept.rglob(name)] == [
        "precious",
        "history",
    ]
    assert not (home.state / "workspace-kids").exists()
    assert written_config(home.paths)["bindings"] == []
    home.cli("agents", "add", "kids")
    assert "default agent" in home.cli("agents", "delete", "main", "--force", status=1).stderr


def test_deleting_an_agent_leaves_a_workspace_that_another_uses(home):
    home.write_config({"agents": {"entries": {"a": {"workspace": "~/w/inner"}, "b": {"workspace": "~/w"}}}})
    (home.path / "w" / "inner").mkdir(parents=True)
    assert home.json("agents", "delete", "b", "--force")["workspaceRetained"]
    assert (home.path / "w" / "inner").is_dir()
    assert written_config(home.paths)["agents"] == {"entries": {"a": {"workspace": "~/w/inner"}}}


def test_bindings_are_listed_by_agent(home):
    group = {"channel": "telegram", "peer": {"kind": "group", "id": "-1"}}
    home.write_config(
        {"bindings": [{"agentId": "Kids", "match": group}, {"agentId": "main", "match": {"channel": "slack"}}]}
    )
    assert [row["agentId"] for row in home.json("agents", "bindings")] == ["kids", "main"]
    (row,) = home.json("agents", "bindings", "--agent", "kids")
    assert row == {"agentId": "kids", "match": group, "description": "telegram peer=group:-1"}


def test_an_identity_comes_from_the_flags_over_the_file(home):
    home.write_config({})
    home.workspace.mkdir()
    file = home.workspace / "IDENTITY.md"
    file.write_text("- **Name:**\n  _(pick one)_\n- Emoji: _(any)_\n")
    assert "- Name: Ada" in home.cli("agents", "set-identity", status=1).stderr
    file.write_bytes("\ufeff- **Name:** Zoë\r\n- Vibe: calm\r\n* **Emoji**: 🦉\r\n".encode())
    home.cli("agents", "set-identity", "--workspace", home.workspace, "--from-identity", "--emoji", "🐙")
    identity = {"name": "Zoë", "emoji": "🐙"}
    assert written_config(home.paths)["agents"]["list"] == [{"id": "main", "default": True, "identity": identity}]
    # The agent writes that file, and must not come by a key through it.
    (home.state / ".env").write_text("KEY=secret\n")
    file.write_text("- Name: ${KEY} $${KEY}\n")
    home.cli("agents", "set-identity")
    assert home.json("agents", "list")[0]["name"] == "${KEY} $${KEY}"
    file.symlink_to(file.rename(home.path / "elsewhere"))
    assert "is a link" in home.cli("agents", "set-identity", status=1).stderr


@pytest.mark.parametrize(("scope", "moved"), [("config", 2), ("config+creds+sessions", 5), ("full", 7)])
def test_a_reset_sets_its_scope_aside_and_loses_nothing(home, scope, moved):
    names = """openclaw.json clawherd/accepted-config.json credentials/a clawherd/channels/b agents/main/sessions/c
        workspace/d .env clawherd/backups/e clawherd/models/f""".split()  # noqa: SIM905
    for name in names:
        (home.state / name).parent.mkdir(parents=True, exist_ok=True)
        (home.state / name).write_text(name)
    assert "--yes" in home.cli("reset", "--scope", scope, status=1).stderr
    assert str(home.config) in home.json("reset", "--scope", scope, "--dry-run")["moved"]
    with hold_state(home.paths):
        assert "already running" in home.cli("reset", "--scope", scope, "--yes", status=1).stderr
    kept = Path(home.json("reset", "--scope", scope, "--yes", "--non-interactive")["setAside"])
    assert [(kept / name).read_text() for name in names[:moved]] == names[:moved]
    assert [name for name in names if (home.state / name).exists()] == names[moved:]
