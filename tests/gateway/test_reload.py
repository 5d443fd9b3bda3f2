import signal
import socket
import threading

import httpx2

from tests.support.fake_model import Reply
from tests.support.gateway import eventually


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
