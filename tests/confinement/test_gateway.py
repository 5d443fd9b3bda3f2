"""Confinement as a model meets it, through a real gateway."""

import json
import shlex
import sys

import pytest

from agentproc.confinement import namespaces
from agentproc.shared import kernel
from tests.support.gateway import CLAWHERD, eventually, is_gone

pytestmark = pytest.mark.shared_gateway

MARKER = "sk-marker-7d41e0b6a9c3"
TWO_AGENTS = {"list": [{"id": "main", "default": True}, {"id": "family"}]}


@pytest.fixture(params=["namespaces", "landlock"])
def enforcer(request):
    return request.param


def settings(enforcer, **own):
    return {"agents": TWO_AGENTS, "clawherd": {"confinement": {"enforcer": enforcer}, "agents": own}}


def run(gateway, command, **options):
    return gateway.use_tool("exec", {"command": command}, **options)


def read(gateway, path, **options):
    return gateway.use_tool("read", {"path": str(path)}, **options)


def write(gateway, path, **options):
    return gateway.use_tool("write", {"path": str(path), "content": "changed"}, **options)


def test_tools_cannot_read_or_change_the_config_or_another_agents_data(gateway, home, enforcer):
    gateway.start(settings(enforcer))
    assert gateway.agent()["confinement"] == enforcer
    gateway.ask(MARKER, agent="family")
    (transcript,) = home.paths.sessions("family").glob("*.jsonl")
    diary = home.state / "workspace-family/diary.md"
    gateway.use_tool("write", {"path": "diary.md", "content": MARKER}, agent="family")

    for path, secret in ((home.config, gateway.model.url), (transcript, MARKER), (diary, MARKER)):
        before = path.read_text()
        assert secret in before
        for result in (read(gateway, path), write(gateway, path), run(gateway, f"cat {path}")):
            assert secret not in result
            assert "`clawherd.agents.main.readable`" in result and "confine:" not in result
        run(gateway, f"echo changed >> {path}; rm -f {path}")
        assert path.read_text() == before


@pytest.mark.own_gateway
def test_commands_reach_neither_the_control_socket_nor_a_sibling(gateway, home, enforcer):
    gateway.start(settings(enforcer))
    sibling = eventually(lambda: gateway.agent("family")["pid"])
    folder, name = str(home.paths.control_socket.parent), home.paths.control_socket.name  # The whole may be too long.
    connect = f"import os, socket; os.chdir({folder!r}); socket.socket(socket.AF_UNIX).connect({name!r})"
    assert "Errno" in run(gateway, f"{sys.executable} -c {shlex.quote(connect)}")
    assert "family" not in run(gateway, f"OPENCLAW_STATE_DIR={home.state} {CLAWHERD} status")
    for pid in (sibling, gateway.process.pid):
        assert "reached" not in run(gateway, f"cat /proc/{pid}/environ && echo reached")
    if enforcer == "namespaces":
        run(gateway, f"kill -9 {sibling}")
        assert not is_gone(sibling)
    assert "socket:" not in run(gateway, "ls -l /proc/self/fd/")


def test_nothing_can_be_left_for_the_owner_or_another_agent_to_run(gateway, home, enforcer):
    (home.path / ".bashrc").write_text("")
    gateway.start(settings(enforcer))
    names = (".profile", ".config/systemd/user/a.service", ".openclaw/skills/a/SKILL.md", ".openclaw/.env")
    for path in (home.path / name for name in (".bashrc", *names)):
        assert "Confinement" in write(gateway, path)
        run(gateway, f"mkdir -p {path.parent}; echo changed >> {path}")
    assert (home.path / ".bashrc").read_text() == ""
    assert not [name for name in names if (home.path / name).exists()]
    if enforcer == "namespaces":
        assert run(gateway, f"test -w {sys.prefix} || echo read-only").strip() == "read-only"


@pytest.mark.own_gateway
@pytest.mark.parametrize("source", ["env", "file", "dotenv"])
def test_a_key_given_by_reference_reaches_only_its_provider(gateway, home, model, enforcer, source):
    model.key = MARKER
    config, key_file = settings(enforcer), home.path / "keys/provider.json"
    reference = {"source": "env", "provider": "default", "id": "ACME_KEY"}
    if source == "env":
        home.env["ACME_KEY"] = MARKER
    else:
        key_file = key_file if source == "file" else home.state / ".env"
        key_file.parent.mkdir()
        key_file.write_text(json.dumps({"acme": MARKER}) if source == "file" else f"ACME_KEY={MARKER}\n")
        key_file.chmod(0o600)
    if source == "file":
        config["secrets"] = {"providers": {"keys": {"source": "file", "path": str(key_file)}}}
        reference = {"source": "file", "provider": "keys", "id": "/acme"}
    gateway.start(config | {"models": {"providers": {"acme": {"apiKey": reference}}}})

    read(gateway, home.config)
    read(gateway, key_file)
    read(gateway, "/proc/self/environ")
    everything = f"env; cat {key_file} /proc/$PPID/environ /proc/{gateway.process.pid}/environ | tr '\\0' '\\n'"
    assert "PATH=" in run(gateway, everything)
    home.cli("config", "set", "agents.defaults.userTimezone", "Europe/Lisbon")
    gateway.reload()
    gateway.ask("still there?")
    gateway.stop()

    assert all(MARKER in request.headers["authorization"] for request in model.requests)
    # A mask would show that the agent had read it.
    assert not any(sign in request.raw for request in model.requests for sign in (MARKER.encode(), b"[secret:"))
    stored = [path for path in home.path.rglob("*") if path.is_file() and path != key_file]
    assert [path for path in stored if MARKER.encode() in path.read_bytes()] == []
    assert MARKER not in gateway.log


def test_a_reload_that_hides_a_path_replaces_only_the_agents_that_must_change(gateway, home, enforcer):
    diary = home.workspace / "guest/diary.md"
    gateway.start(settings(enforcer))
    gateway.use_tool("write", {"path": str(diary), "content": MARKER})
    assert MARKER in read(gateway, diary)
    main, family = gateway.agent()["pid"], gateway.agent("family")["pid"]

    guest = {"id": "guest", "workspace": str(diary.parent)}
    gateway.reload(settings(enforcer) | {"agents": {"list": [*TWO_AGENTS["list"], guest]}})

    assert MARKER not in read(gateway, diary)
    assert MARKER in read(gateway, diary, agent="guest")
    assert is_gone(main)
    assert gateway.agent("family")["pid"] == family


def test_an_agent_works_in_a_workspace_that_holds_another(gateway, home, enforcer):
    workspace = home.path / "work"
    gateway.start(settings(enforcer) | {"agents": TWO_AGENTS | {"defaults": {"workspace": str(workspace)}}})
    gateway.use_tool("write", {"path": "diary.md", "content": MARKER}, agent="family")
    assert (workspace / "family/diary.md").read_text() == MARKER
    assert MARKER not in read(gateway, "family/diary.md") + run(gateway, "grep -r sk-marker .")

    write(gateway, "USER.md")
    assert (workspace / "USER.md").read_text() == "changed"
    write(gateway, "memory/today.md")
    assert (workspace / "memory/today.md").read_text() == "changed"
    result = write(gateway, "new.md")
    if enforcer == "namespaces":
        assert (workspace / "new.md").exists()
    else:
        assert f"to protect {workspace}/family" in result
        assert f"to protect {workspace}/family" in gateway.log


def test_the_settings_that_a_refusal_names_do_open_the_path(gateway, home, enforcer):
    shared = home.path / "shared"
    shared.mkdir()
    gateway.start(settings(enforcer))
    assert "`clawherd.agents.main.writable`" in write(gateway, shared / "list.md")

    gateway.reload(settings(enforcer, main={"writable": ["~/shared"]}, family={"confine": False}))

    write(gateway, "~/shared/list.md")
    assert (shared / "list.md").read_text() == "changed"
    run(gateway, f"echo noted > ~/{home.workspace.relative_to(home.path)}/note.md")
    patch = f"*** Begin Patch\n*** Update File: ~/{home.workspace.relative_to(home.path)}/note.md\n+more\n*** End Patch"
    gateway.use_tool("apply_patch", {"input": patch})
    assert (home.workspace / "note.md").read_text() == "noted\nmore\n"
    assert "chatCompletions" in read(gateway, home.config, agent="family")
    assert gateway.agent("family")["confinement"] == "off"


def test_an_agent_that_cannot_be_confined_does_not_start_and_the_others_do(gateway, home):
    gateway.start({"agents": TWO_AGENTS, "clawherd": {"agents": {"family": {"writable": [str(home.state)]}}}})
    assert "`clawherd.agents.family.confine: false`" in gateway.error("hello", agent="family")
    assert gateway.ask("hello").endswith("hello")


def cover_part_of_proc():
    """As a container does. Namespaces can still be made there, and are of no use."""
    namespaces.enter(kernel.NEW_USER_NS | kernel.NEW_MOUNT_NS)
    kernel.mount("tmpfs", "/proc/sys", kernel.READ_ONLY)


@pytest.mark.own_gateway
def test_where_namespaces_are_useless_landlock_takes_over_unless_they_are_required(gateway, home):
    gateway.start({}, preexec_fn=cover_part_of_proc)
    assert gateway.model.url not in run(gateway, f"cat {home.config}")
    assert gateway.agent()["confinement"] == "landlock"

    gateway.reload(settings("namespaces"))
    assert "refuses user namespaces" in gateway.error("hello")


@pytest.mark.own_gateway
def test_the_env_file_beside_a_moved_config_is_used_and_hidden(gateway, home, model):
    home.config = home.path / "etc" / "claw.json"
    home.config.parent.mkdir()
    home.env["OPENCLAW_CONFIG_PATH"] = str(home.config)
    (env := home.config.with_name(".env")).write_text(f"ACME_KEY={model.key}\n")
    env.with_name("notes.txt").write_text("in plain sight")
    opened = {"defaults": {"readable": [str(home.path)]}}
    gateway.start({"models": {"providers": {"acme": {"apiKey": "${ACME_KEY}"}}}, "clawherd": opened})
    seen = run(gateway, f"cd {env.parent}; cat notes.txt .env")
    assert "in plain sight" in seen and "ACME_KEY" not in seen


def test_a_file_that_the_owner_adds_to_the_home_folder_is_seen(gateway, home):
    gateway.start({"clawherd": {"confinement": {"enforcer": "namespaces"}, "defaults": {"readable": ["~"]}}})
    (home.path / "list.txt").write_text("milk")
    assert "milk" in read(gateway, home.path / "list.txt")


@pytest.mark.own_gateway
def test_opening_the_configs_folder_leaves_the_config_loadable(gateway, home):
    home.config = home.path / "etc" / "claw.json"
    home.config.parent.mkdir()
    home.env["OPENCLAW_CONFIG_PATH"] = str(home.config)
    gateway.start({"clawherd": {"defaults": {"writable": ["~", "~/etc"]}}})
    assert gateway.agent()["state"] == "running"
    home.cli("config", "validate")


def test_a_bind_that_no_sandbox_may_have_opens_nothing_on_the_host(gateway, home):
    for folder in (".ssh", ".config/autostart", "photos"):
        (home.path / folder).mkdir(parents=True)
    (home.path / ".ssh/key").write_text(MARKER)
    binds = [f"{home.path}/{bind}" for bind in (".ssh:/ssh:ro", ".config/autostart:/start", "photos:/photos")]
    gateway.start({"agents": {"defaults": {"sandbox": {"mode": "non-main", "docker": {"binds": binds}}}}})
    assert MARKER not in run(gateway, f"cd {home.path}; cat .ssh/key; touch .config/autostart/made photos/made")
    assert list(home.path.rglob("made")) == [home.path / "photos/made"]


def test_commands_commit_as_the_owner_and_find_the_owners_folders(gateway, home, enforcer):
    config = '[user]\r\n\tname = "Zoë [home]"\r\n\temail = z@example.org\r\n[commit]\r\n\tgpgsign = true\r\n'
    (home.path / ".gitconfig").write_text(config, encoding="utf-8-sig")
    (documents := home.path / "Documents").mkdir()
    (documents / "list").write_text("milk")
    gateway.start(settings(enforcer, main={"readable": ["~"]}))
    commit = "git init -q r && cd r && git commit -qm x --allow-empty && git log --format='%an %ae'"
    assert run(gateway, commit) == "Zoë [home] z@example.org"
    assert gateway.use_tool("exec", {"command": "cat list", "workdir": "~/Documents"}) == "milk"
    assert run(gateway, "cat ~/Documents/list") == "milk"
    assert f"name {home.path}/.gitconfig in full" in run(gateway, "rm ~/.gitconfig; cat ~/.gitconfig")
    assert "in full" not in run(gateway, "cat ~/Documents/absent")
