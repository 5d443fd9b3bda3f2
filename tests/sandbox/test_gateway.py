"""Sandboxes through a real gateway, over HTTP."""

import json
import re
import signal

import pytest

from tests.support.conformance import cases
from tests.support.fake_model import Reply
from tests.support.gateway import Gateway, Home, eventually, merged
from tests.tools.bench import sleepers
from tests.tools.shell_contract import telltale  # noqa: F401

pytestmark = pytest.mark.docker

GROUP = "agent:family:whatsapp:group:120363424282127706@g.us"
WHERE = {"command": "test -e /workspace && test -e /.dockerenv && echo container || echo host"}


def example(name):
    return next(case.values[0]["config"] for case in cases("tool_policy") if case.id.startswith(f"doc/{name}"))


def shell(gateway, command, **options):
    return gateway.use_tool("exec", {"command": command, "yieldMs": 100_000}, **options)


def test_example_1(engine, gateway, home, model):
    gateway.start(engine.over(example("example-1-verbatim")))
    assert gateway.use_tool("exec", WHERE) == "host"
    assert not engine.ids()
    family = {"agent": "family", "session": GROUP}
    assert "outside the sandbox" in gateway.use_tool("read", {"path": str(home.config)}, **family)
    assert set(model.requests[-1].tool_names) - {"message"} == {"read"}
    assert "not available" in gateway.use_tool("exec", WHERE, **family)
    soul = (home.state / "workspace-family/SOUL.md").read_text()
    assert gateway.use_tool("read", {"path": "SOUL.md"}, agent="family").strip() == soul.strip()
    assert engine.only().name.startswith(f"{engine.prefix}agent-family-")


def test_example_2(engine, gateway, model, tmp_path):
    config = json.loads(json.dumps(example("example-2/work")).replace("/tmp/work-sandboxes", str(tmp_path / "work")))
    gateway.start(engine.over(config))
    assert gateway.use_tool("exec", WHERE, agent="personal") == "host"
    gateway.use_tool("write", {"path": "/workspace/a.txt", "content": "one\n"}, agent="work")
    assert set(model.requests[-1].tool_names) == {"read", "write", "apply_patch", "exec"}
    patch = "*** Begin Patch\n*** Update File: a.txt\n-one\n+two\n*** End Patch"
    gateway.use_tool("apply_patch", {"input": patch}, agent="work")
    assert shell(gateway, "echo three >>a.txt; cat a.txt", agent="work") == "two\nthree"
    assert (tmp_path / "work/shared/a.txt").read_text() == "two\nthree\n"
    assert engine.only().name == f"{engine.prefix}shared"


def test_example_3(engine, gateway, home, model):
    gateway.start(engine.over(example("example-3")))
    assert gateway.use_tool("exec", WHERE, session="telegram:group:7") == "host"
    assert "outside the sandbox" in gateway.use_tool("read", {"path": f"{home.workspace}/USER.md"}, agent="public")
    assert list(model.requests[-1].tool_names) == ["read"]
    assert engine.only().name.startswith(f"{engine.prefix}agent-public-")


def test_by_default_a_container_has_no_network_root_or_privilege(engine, gateway, model):
    gateway.start(engine.config())
    text = shell(gateway, "grep -E 'CapBnd|NoNewPrivs' /proc/self/status; ls -d /sys/class/net/eth*; env; touch /etc/x")
    assert "CapBnd:\t0000000000000000" in text and "NoNewPrivs:\t1" in text
    assert "cannot access '/sys/class/net/eth*'" in text
    assert "Read-only file system" in text and "readOnlyRoot" in text
    assert "LANG=C.UTF-8" in text and "[secret" not in text


def test_each_session_has_its_own_container_and_keeps_the_folder_that_openclaw_left(engine, gateway, home):
    gateway.configure(engine.config(mode="non-main", scope="session"))
    explained = home.json("sandbox", "explain", "--agent", "main", "--session", "agent:main:a")["sandbox"]
    (folder := home.path / explained["mounts"][0].partition(":")[0]).mkdir(parents=True)
    (folder / "old").write_text("from before")
    gateway.start()
    assert gateway.use_tool("exec", WHERE) == "host"
    gateway.use_tool("write", {"path": "new", "content": "!"}, session="a")
    assert shell(gateway, "cat old new", session="a") == "from before!"
    assert (folder / "new").read_text() == "!"
    assert "No such file" in shell(gateway, "cat old", session="b")
    assert "No such file" in gateway.use_tool("read", {"path": "old"}, session="b")
    assert len(engine.ids()) == 2


def test_a_read_only_workspace(engine, gateway, home):
    gateway.start(engine.config(workspaceAccess="ro"))
    (home.workspace / "note").write_text("hello")
    assert gateway.use_tool("read", {"path": "/agent/note"}) == "hello"
    assert shell(gateway, "touch /agent/x /workspace/x").count("Read-only file system") == 2


def test_after_a_crash_the_container_is_adopted_and_its_commands_are_killed(engine, gateway, telltale):  # noqa: F811
    gateway.start(engine.config(docker={"setupCommand": "echo once >>/tmp/setup"}))
    gateway.use_tool("exec", {"command": f"sleep {telltale}", "background": True})
    eventually(lambda: sleepers(telltale))
    before = engine.ids()
    gateway.stop(signal.SIGKILL)
    gateway.start()
    assert shell(gateway, "cat /tmp/setup") == "once"
    assert engine.ids() == before
    assert not sleepers(telltale)


def test_stopping_the_turn_or_the_gateway_kills_its_command(engine, gateway, model, telltale):  # noqa: F811
    gateway.start(engine.config())
    model.script(Reply(calls=[("exec", {"command": f"sleep {telltale}", "yieldMs": 100_000})]))
    turn = gateway.later(gateway.say, "wait")
    eventually(lambda: sleepers(telltale))
    gateway.say("/stop")
    turn.result()
    eventually(lambda: not sleepers(telltale))
    gateway.use_tool("exec", {"command": f"sleep {telltale}", "background": True})
    eventually(lambda: sleepers(telltale))
    assert gateway.stop() == 0
    assert not sleepers(telltale)


def test_a_change_of_binds_replaces_the_container(engine, gateway, tmp_path):
    for name in ("one", "two"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "file").write_text(name)
    gateway.start(engine.config(docker={"binds": [f"{tmp_path}/one:/one:ro"]}))
    assert shell(gateway, "cat /one/file") == gateway.use_tool("read", {"path": "/one/file"}) == "one"
    (old,) = engine.ids()
    gateway.reload(engine.config(docker={"binds": [f"{tmp_path}/two:/two:rw"]}))
    assert "Wrote" in gateway.use_tool("write", {"path": "/two/file", "content": "2"})
    assert shell(gateway, "test ! -e /one && cat /two/file") == "2"
    assert engine.only().id != old
    gateway.reload(engine.config(mode="off"))
    eventually(lambda: not engine.ids())


def test_docker_settings_reach_the_container(engine, gateway):
    limits = {"memory": "256m", "memorySwap": "512m", "cpus": 0.5, "pidsLimit": 99}  # asked for, but not enforced here
    docker = {"user": "1234:1234", "workdir": "/srv/w", "env": {"WHO": "a b"}, "extraHosts": ["nas:10.1.2.3"]}
    docker |= {"ulimits": {"locks": "100:200", "core": 0}, "tmpfs": ["/scratch:size=1m,mode=1777"], **limits}
    gateway.start(engine.config(docker=docker))
    text = shell(
        gateway, "echo $(id -u) $PWD $WHO $(ulimit -Sx) $(ulimit -Hx) $(grep nas /etc/hosts); touch /scratch/x"
    )
    assert text == "1234 /srv/w a b 100 200 10.1.2.3 nas"
    gateway.use_tool("write", {"path": "a/ours", "content": "one\n"})
    shell(gateway, "echo two >>a/ours; mkdir b; cp a/ours b/theirs")
    assert "Replaced" in gateway.use_tool("edit", {"path": "b/theirs", "oldText": "two", "newText": "2"})
    assert shell(gateway, "echo 3 >>b/theirs; cat b/theirs") == "one\n2\n3"


def test_a_user_may_be_named_and_what_the_engine_refuses_points_to_the_config(engine, gateway):
    gateway.start(engine.config(docker={"user": "nobody"}))
    assert shell(gateway, "touch made && id -un") == "nobody"
    gateway.reload(engine.config(docker={"user": "absent"}))
    assert re.search("check sandbox.docker.*absent", gateway.error("hello"))


def test_a_failed_setup_leaves_no_container(engine, gateway):
    gateway.start(engine.config(docker={"setupCommand": "echo no luck; exit 9"}))
    message = gateway.error("hello")
    assert "setupCommand failed with exit code 9" in message and "no luck" in message
    assert not engine.ids()


def test_another_agents_workspace_inside_this_one_stays_hidden(engine, gateway, home):
    agents = {"defaults": {"workspace": str(home.workspace)}, "list": [{"id": "main"}, {"id": "kid"}]}
    gateway.start(merged(engine.config(workspaceAccess="rw"), {"agents": agents}))
    (home.workspace / "kid/diary").write_text("private")
    assert shell(gateway, "ls -A kid; echo made >mine") == "(no output)"
    assert "private" not in gateway.use_tool("read", {"path": "kid/diary"})
    assert (home.workspace / "mine").read_text() == "made\n"


def test_a_bind_that_a_command_turned_into_a_link_is_refused(engine, gateway, home, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    (home.workspace / "data").mkdir(parents=True)
    gateway.start(engine.config(workspaceAccess="rw", docker={"binds": [f"{home.workspace}/data:/data"]}))
    shell(gateway, f"mv data gone; ln -s {tmp_path}/elsewhere data")
    assert "Wrote" not in gateway.use_tool("write", {"path": "/data/x", "content": "x"})
    engine.only().remove(force=True)
    assert "is a link that an agent could have made" in gateway.error("hello")
    assert not list((tmp_path / "elsewhere").iterdir())


def test_a_container_in_which_a_command_cannot_be_killed_is_removed(engine, gateway, telltale):  # noqa: F811
    gateway.start(engine.config(docker={"readOnlyRoot": False, "capDrop": [], "user": "0:0"}))
    arguments = {"command": f"rm /bin/sh; sleep {telltale}", "background": True}
    job = re.search(r"sessionId (\w+)", gateway.use_tool("exec", arguments))[1]
    eventually(lambda: sleepers(telltale))
    gateway.use_tool("process", {"action": "kill", "sessionId": job})
    assert not sleepers(telltale)
    assert shell(gateway, "echo back") == "back"


def test_a_shared_container_refuses_a_member_with_other_mounts(engine, gateway):
    members = [{"id": "main"}, {"id": "peer"}, {"id": "odd", "sandbox": {"workspaceAccess": "rw"}}]
    gateway.start(merged(engine.config(scope="shared"), {"agents": {"list": members}}))
    shell(gateway, "echo hello >note")
    before = engine.ids()
    assert "needs other mounts than agent main" in gateway.error("hello", agent="odd")
    assert shell(gateway, "cat note", agent="peer") == "hello"
    assert engine.ids() == before


def test_openclaws_container_is_replaced_but_another_gateways_is_not(engine, gateway, model, tmp_path):
    labels = {"openclaw.sandbox": "1"}
    old = engine.client.containers.create("rig-base", "true", name=f"{engine.prefix}shared", labels=labels)
    gateway.start(engine.config(scope="shared")).ask("hello")
    (ours,) = engine.ids()
    assert ours != old.id
    second = Gateway(Home(tmp_path / "second"), model)
    second.home.env["DOCKER_HOST"] = gateway.home.env["DOCKER_HOST"]
    try:
        assert "containerPrefix" in second.start(engine.config(scope="shared")).error("hello")
    finally:
        second.close()
    assert engine.ids() == [ours]


def test_list_and_recreate_with_and_without_a_gateway(engine, gateway, home):
    gateway.start(engine.config(scope="session"))
    shell(gateway, "touch kept /tmp/lost", session="a")
    gateway.ask("hello", session="b")
    assert [row["sessionKey"] for row in home.json("sandbox", "list")["containers"]] == ["agent:main:a", "agent:main:b"]
    assert "--force" in home.cli("sandbox", "recreate", "--all", status=1).stderr
    assert len(home.json("sandbox", "recreate", "--session", "a", "--force")["removed"]) == 1
    assert shell(gateway, "ls kept; ls /tmp", session="a") == "kept"
    gateway.stop()
    assert home.cli("sandbox", "list").stdout.count("running") == 2
    home.cli("sandbox", "recreate", "--agent", "main", "--force")
    assert not engine.ids()


def test_a_missing_image_names_the_remedy_and_a_built_one_runs(engine, gateway, home):
    tag = f"{engine.prefix}image"
    gateway.start(engine.config(docker={"image": tag}))
    assert f"docker pull {tag}" in gateway.error("hello")
    home.cli("sandbox", "build", "--base-image", "rig-base", "--packages", "", "--tag", tag)
    try:
        assert gateway.use_tool("exec", WHERE) == "container"
    finally:
        engine.client.images.remove(tag, force=True)
