import signal
import socket
import threading

import httpx2
import pytest

from agentproc.protocol.turns import Notice
from tests.support.fake_model import Reply
from tests.support.gateway import eventually, is_gone, merged

pytestmark = pytest.mark.shared_gateway

SEES_THE_HOME = {"clawherd": {"agents": {"main": {"readable": ["~"]}}}}


def agents(**entries):
    return {"agents": {"list": [{"id": name, **entry} for name, entry in entries.items()]}}


def pids(gateway):
    return {agent["id"]: agent["pid"] for agent in gateway.status()["agents"]}


def test_only_the_agents_that_changed_are_touched(gateway):
    gateway.start(agents(main={}, family={}, old={}))
    before = pids(gateway)
    gateway.reload(agents(main={"model": "acme/deep-2"}, family={"workspace": "~/.openclaw/elsewhere"}, new={}))
    after = pids(gateway)
    assert list(after) == ["main", "family", "new"]
    assert after["main"] == before["main"]
    assert after["family"] not in (before["family"], None)
    assert "hello" in gateway.ask("hello", agent="new")
    assert gateway.post("hello", agent="old").status_code == 404
    gateway.ask("hello")
    assert gateway.model.requests[-1].model == "deep-2"


@pytest.mark.own_gateway
def test_a_changed_agent_finishes_its_turn_and_the_next_gets_the_new_process(gateway, model):
    gateway.start()
    before, go = pids(gateway), threading.Event()
    model.script(Reply("finished", gate=go))
    running = gateway.later(gateway.ask, "slow")
    model.wait_for_requests(1)
    gateway.reload(agents(main={"workspace": "~/moved"}))
    waiting = gateway.later(gateway.ask, "next", session="other")
    eventually(lambda: gateway.agent()["queued"] == 1)
    assert pids(gateway) == before
    go.set()
    assert (running.result(), "next" in waiting.result()) == ("finished", True)
    assert "/moved" in model.requests[-1].system
    assert gateway.agent()["restarts"] == 0


def waiting_up_to(milliseconds, config):
    return merged(config, {"gateway": {"reload": {"deferralTimeoutMs": milliseconds}}})


def start_long_command(gateway, **options):
    """A turn whose command runs until the file `go` exists. Its answer is the command's result."""
    command = {"command": "echo ran >> runs; until [ -e go ]; do sleep 0.05; done; echo finished", "yieldMs": 120_000}
    gateway.model.script(Reply(calls=[("exec", command)]))
    gateway.model.responder = lambda request: request.turns[-1][1]
    running = gateway.later(options.pop("by", gateway.ask), "long", **options)
    eventually((gateway.home.workspace / "runs").exists, "the command")
    return running


def test_a_long_turn_runs_on_beside_changes_that_take_nothing_from_its_process(gateway, home, model):
    gateway.start(agents(main={}, lodger={"workspace": "~/lodger"}))
    running, before = start_long_command(gateway), gateway.agent()["pid"]
    tuned = merged(agents(main={}, new={}), {"agents": {"defaults": {"bootstrapMaxChars": 999}}})
    gateway.reload(waiting_up_to(1, tuned))
    assert "hello" in gateway.ask("hello", agent="new")
    assert "hello" in gateway.ask("hello", session="other")
    assert gateway.agent()["pid"] == before
    (home.workspace / "go").touch()
    assert "finished" in running.result()
    eventually(lambda: gateway.agent()["pid"] not in (before, None), "the new process")


@pytest.mark.parametrize("waits_for", ["guest", "a command"])
def test_a_long_turn_gives_way_once_somebody_has_waited_for_its_process_to_go(gateway, home, model, waits_for):
    (diary := home.path / "guest/diary.md").parent.mkdir()
    diary.write_text("secret")
    gateway.start(agents(main={}) | SEES_THE_HOME)
    running, before = start_long_command(gateway), gateway.agent()["pid"]
    gateway.reload(waiting_up_to(1, agents(main={}, guest={"workspace": "~/guest"}) | SEES_THE_HOME))
    assert (gateway.agent()["pid"], gateway.agent("guest")["pid"]) == (before, None)  # Nobody waits yet.
    assert "agent main" in gateway.agent("guest")["reason"]
    assert "hello" in gateway.ask("hello", session="other")  # Its own chats do not wait for the newcomer's sake.
    assert gateway.agent()["pid"] == before and not running.done()

    if waits_for == "a command":
        assert gateway.say("/new", agent="guest").kind == "command"
    else:
        assert "hello" in gateway.ask("hello", agent=waits_for, session="other")
    assert is_gone(before)
    assert "interrupted, outcome unknown" in running.result()
    assert (home.workspace / "runs").read_text() == "ran\n"
    assert "secret" not in gateway.use_tool("read", {"path": str(diary)})
    assert gateway.agent()["restarts"] == 0


def test_a_moved_agent_takes_no_turn_while_an_old_process_can_see_its_new_workspace(gateway, home):
    gateway.start(agents(main={}, guest={}) | SEES_THE_HOME)
    running, before = start_long_command(gateway), gateway.agent()["pid"]
    gateway.reload(waiting_up_to(1, agents(main={}, guest={"workspace": "~/guest"}) | SEES_THE_HOME))
    assert "hello" in gateway.ask("hello", agent="guest")
    assert is_gone(before)
    assert "interrupted" in running.result()


def test_those_who_wait_and_those_who_are_interrupted_are_told(gateway, home, model):
    gateway.start()
    long_events, waiting_events = [], []
    running = start_long_command(gateway, by=gateway.say, on_event=long_events.append)
    narrowed = {"tools": {"fs": {"workspaceOnly": True}}}
    gateway.reload(waiting_up_to(0, narrowed))
    waiting = gateway.later(gateway.say, "hello", session="other", on_event=waiting_events.append)
    eventually(lambda: waiting_events, "a notice")
    assert "new settings" in waiting_events[0].text and not running.done()
    gateway.reload(waiting_up_to(1, narrowed))
    assert "hello" in waiting.result().answer and "interrupted" in running.result().answer
    assert ["restarted" in event.text for event in long_events if isinstance(event, Notice)] == [True]


def test_no_turn_fails_while_reloading_under_load(gateway):
    gateway.start(agents(main={}))
    done = threading.Event()

    def chatter(session):
        turns = 0
        while not done.is_set() or not turns:
            turns += gateway.ask(f"<{turns}>", session=session).endswith(f"<{turns}>")
        return turns

    clients = [gateway.later(chatter, f"s{number}") for number in range(4)]
    for number in range(6):
        gateway.reload(agents(main={"workspace": f"~/.openclaw/w{number}"}, **{f"guest{number}": {}}))
    done.set()
    assert all(client.result() for client in clients)


@pytest.mark.own_gateway
def test_saving_the_file_or_sighup_rotates_a_key(gateway, home, model):
    gateway.start()
    before = pids(gateway)
    model.key = "sk-rotated-by-saving-0123456789"
    gateway.configure({})
    eventually(lambda: "reloaded" in gateway.log)
    assert "one" in gateway.ask("one")
    gateway.process.send_signal(signal.SIGHUP)
    eventually(lambda: gateway.log.count("reloaded") == 2)
    assert pids(gateway) == before


def test_a_bad_config_changes_nothing_now_or_after_a_restart(gateway, home):
    gateway.start()
    before = pids(gateway)
    gateway.configure({"tools": {"denny": ["exec"]}, **agents(main={}, extra={})})
    assert "tools.denny" in home.cli("reload", status=78).stderr
    assert pids(gateway) == before
    gateway.stop()
    gateway.start()
    assert "hello" in gateway.ask("hello")
    assert "tools.denny" in home.cli("status").stdout
    assert "last accepted one is running" in gateway.log
    gateway.reload({})
    assert gateway.status()["gateway"]["configError"] is None


def test_with_no_usable_config_the_gateway_exits_78(home):
    home.write_config("{ agents: ")
    assert len(home.cli("gateway", status=78).stderr.splitlines()) == 1


def test_a_dry_run_prints_the_plan(gateway, home):
    gateway.start(agents(main={}, old={}))
    before = pids(gateway)
    # Written through a second name, so that the gateway does not see a save.
    (alias := home.path / "alias.json").hardlink_to(home.config)
    alias.write_text(home.config.read_text().replace('"old"', '"new"'))
    assert home.json("reload", "--dry-run") == {"applied": False, "changes": ["start agent new", "stop agent old"]}
    assert pids(gateway) == before


@pytest.mark.own_gateway
def test_the_port_moves_only_if_the_new_one_is_free(gateway, home):
    gateway.configure({"gateway": {"port": free_port()}})
    gateway.start(port=None)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        gateway.configure({"gateway": {"port": port}, **agents(main={}, extra={})})
        assert "cannot listen" in home.cli("reload", status=78).stderr
        assert list(pids(gateway)) == ["main"]
    gateway.reload()
    assert httpx2.get(f"http://127.0.0.1:{port}/readyz").status_code == 200


@pytest.mark.own_gateway
def test_the_address_changes_on_the_same_port(gateway, home):
    port = free_port()

    def bound(bind):
        return {"gateway": {"port": port, "bind": bind, "reload": {"mode": "off"}}}

    gateway.configure(bound("lan"))
    gateway.start(port=None)
    gateway.reload(bound("loopback"))
    assert gateway.status()["gateway"]["url"] == f"http://127.0.0.1:{port}"
    with socket.create_server(("127.0.0.2", port)):
        gateway.configure(bound("lan"))
        assert "cannot listen" in home.cli("reload", status=78).stderr
        assert httpx2.get(f"http://127.0.0.1:{port}/readyz").status_code == 200


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]
