import pytest

from supervisor.base.errors import UserError
from supervisor.config.policy.binds import checked_binds
from supervisor.config.policy.sandbox import own_folder, resolve_sandbox
from supervisor.config.problems import ConfigError
from tests.support.policy import settings_of

OWN = "agents.list.0"
SANDBOX = "agents.defaults.sandbox"
NAMED_ACCOUNT = {"channels": {"telegram": {"accounts": {"home": {"botToken": "1:abc"}}}}}


def agent(**entry):
    return {"agents": {"list": [{"id": "main", **entry}]}}


def sandboxed(**sandbox):
    return {"agents": {"defaults": {"sandbox": {"mode": "all", **sandbox}}, "list": [{"id": "main"}, {"id": "kid"}]}}


def bound(*matches):
    return {"bindings": [{"agentId": "main", "match": match} for match in matches]}


def warnings(config):
    problems = settings_of(config).warnings
    return [(each.path, each.message) for each in problems if any(map(each.path.count, ("tools", "sandbox", "bind")))]


@pytest.mark.parametrize(
    ("config", "path", "words"),
    [
        ({"tools": {"deny": ["write"]}}, "tools.deny", "exec and apply_patch"),
        ({"tools": {"profile": "messaging", "exec": {"timeoutSec": 5}}}, "tools.exec", "profile filter"),
        ({"tools": {"deny": ["exce"]}}, "tools.deny", 'did you mean "exec"'),
        ({"tools": {"byProvider": {"olama/m": {"deny": ["exec"]}}}}, "tools.byProvider.olama/m", 'mean "ollama"'),
        ({"tools": {"allow": []}}, "tools.allow", "restricts nothing"),
        ({"tools": {"exec": {"ask": "on-miss"}}}, "tools.exec.ask", "never asks"),
        ({"tools": {"exec": {"host": "sandbox"}}}, "tools.exec.host", "has no sandbox"),
        ({"tools": {"deny": ["exec"]}} | agent(tools={"allow": ["read", "exec"]}), f"{OWN}.tools.allow", "tools.deny"),
        (
            agent(tools={"elevated": {"allowFrom": {"telegram": [7]}}}),
            f"{OWN}.tools.elevated.allowFrom.telegram",
            "narrow",
        ),
        (
            agent(sandbox={"mode": "all", "scope": "shared", "prune": {"idleHours": 1}}),
            f"{OWN}.sandbox.prune",
            "ignored",
        ),
        (agent(sandbox={"docker": {"image": "x"}}), f"{OWN}.sandbox.docker", "no effect"),
        (sandboxed(scope="shared", workspaceAccess="rw"), f"{SANDBOX}.scope", "different folders"),
        (sandboxed(docker={"binds": ["/etc:/host-etc"]}), f"{SANDBOX}.docker.binds", "system folder"),
        (NAMED_ACCOUNT | bound({"channel": "telegram"}), "bindings.0", 'set accountId to "home"'),
        (bound({"channel": "telgram"}), "bindings.0", 'did you mean "telegram"'),
        (bound({"channel": "slack"}, {"channel": "Slack", "accountId": "default"}), "bindings.1", "bindings.0"),
        (bound({"channel": "telegram", "peer": {"kind": "direct", "id": "@kai"}}), "bindings.0", "its number"),
        (bound({"channel": "whatsapp", "peer": {"kind": "direct", "id": "12@g.us"}}), "bindings.0", "@g.us"),
    ],
)
def test_a_setting_that_misleads_draws_a_warning(config, path, words):
    assert [(where, words in message) for where, message in warnings(config)] == [(path, True)]


@pytest.mark.parametrize(
    "config",
    [
        {},
        NAMED_ACCOUNT | bound({"channel": "telegram", "accountId": "Home"}),
        {"tools": {"allow": ["files__*"]}},
        {"tools": {"profile": "coding", "exec": {"mode": "ask"}}},
        agent(tools={"allow": ["read"], "deny": ["exec", "write", "edit", "apply_patch", "discord"]}),
        sandboxed(scope="shared", docker={"binds": ["/srv/photos:/photos:ro"]}),
    ],
)
def test_a_sound_config_draws_none(config):
    assert warnings(config) == []


def test_mode_beside_security_is_an_error():
    with pytest.raises(ConfigError, match=r"tools\.exec\.mode"):
        settings_of({"tools": {"exec": {"mode": "ask", "security": "full"}}})


def test_another_backend_stops_only_the_agents_that_it_covers():
    config = sandboxed(backend="ssh")
    config["agents"]["list"][0]["sandbox"] = {"mode": "off"}
    agents = settings_of(config).agents
    assert agents["main"].blocked is None
    assert "ssh" in agents["kid"].blocked


def binds_of(home, *binds, **docker):
    settings = settings_of(sandboxed(docker={"binds": list(binds), **docker}), home)
    main = settings.agent()
    return checked_binds(settings, main, resolve_sandbox(settings, main, "agent:main:main"))


@pytest.mark.parametrize(
    "source",
    ["/", "/etc/ssl", "/var", "/var/run/docker.sock", "/srv/../etc", "//proc", "/usr/bin", "HOME", "HOME/.ssh/keys",
     "HOME/.openclaw/credentials", "HOME/.openclaw/workspace-kid", "HOME/link", "HOME/link/not-made-yet"],
)  # fmt: skip
def test_a_bind_that_exposes_the_host_is_refused(tmp_path, source):
    (tmp_path / "link").symlink_to(tmp_path / ".openclaw")
    with pytest.raises(UserError, match="is refused: it exposes"):
        binds_of(tmp_path, f"{source.replace('HOME', str(tmp_path))}:/data")


def test_a_bind_is_judged_afresh_and_mounted_by_its_real_path(tmp_path):
    link = tmp_path / ".openclaw/workspace/photos"
    link.parent.mkdir(parents=True)
    link.symlink_to(tmp_path / "photos")
    (mount,) = binds_of(tmp_path, f"{link}:/photos:ro")
    assert (mount.host, mount.guest, mount.writable) == (str(tmp_path / "photos"), "/photos", False)
    link.unlink()
    link.symlink_to("..")
    with pytest.raises(UserError, match="state"):
        binds_of(tmp_path, f"{link}:/photos:ro")


def test_the_limits_that_a_dangerous_flag_moves(tmp_path):
    own = f"{tmp_path}/.openclaw/workspace/notes"
    with pytest.raises(UserError, match="/workspace"):
        binds_of(tmp_path, f"{own}:/workspace/notes")
    assert binds_of(tmp_path, f"{own}:/workspace/notes", dangerouslyAllowReservedContainerTargets=True)
    assert binds_of(tmp_path, f"{own}:/notes", dangerouslyAllowExternalBindSources=False)
    with pytest.raises(UserError, match="outside"):
        binds_of(tmp_path, "/srv/photos:/photos", dangerouslyAllowExternalBindSources=False)


def test_a_workspace_that_holds_the_keys_is_not_mounted():
    settings = settings_of(agent(workspace="~", sandbox={"mode": "all", "workspaceAccess": "ro"}))
    with pytest.raises(UserError, match="state"):
        checked_binds(settings, settings.agent(), resolve_sandbox(settings, settings.agent(), "agent:main:main"))


def test_two_agents_never_meet_in_a_session_sandbox():
    settings = settings_of(sandboxed(scope="session") | {"session": {"scope": "global"}})
    assert len({resolve_sandbox(settings, each, "global").container_name for each in settings.agents.values()}) == 2
    assert len({own_folder(settings, each) for each in settings.agents.values()}) == 2


def test_a_main_key_is_said_to_have_no_effect(home):
    home.write_config({"session": {"mainKey": "home"}})
    assert "session.mainKey" in [warning["path"] for warning in home.json("config", "validate")["warnings"]]
