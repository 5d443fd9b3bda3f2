import os
import signal
import socket
import sys
import threading

import psutil
import pytest

from tests.support.fake_model import Reply
from tests.support.gateway import eventually, is_gone, merged

TWO_AGENTS = {"agents": {"list": [{"id": "main"}, {"id": "family"}]}}
CONFINED_OR_NOT = pytest.mark.parametrize("confine", [True, False], ids=["confined", "unconfined"])


def two_agents(**own):
    return merged(TWO_AGENTS, {"clawherd": own})


def restarted(gateway, before):
    def running_again():
        now = gateway.agent(before["id"])
        return now["state"] == "running" and now["pid"] != before["pid"] and now

    return eventually(running_again)


def start_long_command(gateway, command="setsid sleep 600 & sleep 600"):
    """Returns the turn's future, and the processes of the command."""
    gateway.model.script(Reply(calls=[("exec", {"command": command, "yieldMs": 120_000})]))
    turn = gateway.later(gateway.post, "work")
    agent = psutil.Process(gateway.agent()["pid"])

    def sleepers():
        found = [child.pid for child in agent.children(recursive=True) if child.name() == "sleep"]
        return len(found) == 2 and found

    return turn, eventually(sleepers)


@CONFINED_OR_NOT
def test_a_killed_agent_is_replaced_alone_and_its_session_goes_on(gateway, model, confine):
    gateway.start(two_agents(agents={"main": {"confine": confine}}))
    main, family = gateway.status()["agents"]
    turn, commands = start_long_command(gateway)
    os.kill(main["pid"], signal.SIGKILL)
    assert "was restarted during this turn" in turn.result().json()["error"]["message"]
    assert restarted(gateway, main)["restarts"] == 1
    assert all(map(is_gone, commands))
    assert "again" in gateway.ask("again")
    assert "interrupted, outcome unknown" in model.requests[-1].tool_results[0].lower()
    assert (gateway.agent("family")["pid"], gateway.agent("family")["restarts"]) == (family["pid"], 0)


def test_a_hung_agent_is_replaced_and_the_message_that_it_never_saw_is_answered(gateway):
    gateway.start(two_agents(hangSeconds=4))
    main, family = gateway.status()["agents"]
    os.kill(main["pid"], signal.SIGSTOP)
    waiting = gateway.later(gateway.ask, "still there?")
    assert "hello" in gateway.ask("hello", agent="family")
    assert "still there?" in waiting.result()
    assert "stopped answering" in restarted(gateway, main)["reason"]
    assert gateway.agent("family")["pid"] == family["pid"]


def test_a_runaway_is_recycled_with_its_queue_intact(gateway, model):
    gateway.start(two_agents(agents={"main": {"memoryMb": 120}}))
    main, family = gateway.status()["agents"]
    hog = f"{sys.executable} -c \"import time; x = b'x' * 300_000_000; time.sleep(600)\""
    go = threading.Event()
    model.script(Reply(calls=[("exec", {"command": hog, "yieldMs": 120_000})], gate=go))
    runaway = gateway.later(gateway.error, "allocate")
    model.wait_for_requests(1)
    queued = gateway.later(gateway.ask, "queued")
    eventually(lambda: gateway.agent()["queued"] == 1)
    go.set()
    assert "over its cap of 120 MiB" in runaway.result()
    assert "queued" in queued.result()
    assert gateway.agent()["pid"] != main["pid"]
    assert gateway.agent("family")["pid"] == family["pid"]


def test_slow_sessions_use_up_only_their_own_agents_slots(gateway, model):
    gateway.start(merged(TWO_AGENTS, {"agents": {"defaults": {"maxConcurrent": 2}}}))
    go = threading.Event()
    model.script(Reply("slow", gate=go), Reply("slow", gate=go))
    turns = [gateway.later(gateway.ask, "wait", session=f"s{number}") for number in range(5)]
    model.wait_for_requests(2)
    eventually(lambda: gateway.agent()["queued"] == 3)
    assert "hello" in gateway.ask("hello", agent="family")
    assert len(model.requests) == 3
    go.set()
    assert all(turn.result() for turn in turns)


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "stopped"])
def test_agents_outlive_the_template_and_can_still_be_replaced(gateway, how):
    main, family = gateway.start(TWO_AGENTS).status()["agents"]
    children = psutil.Process(gateway.process.pid).children()
    (template,) = (child for child in children if child.pid not in (main["pid"], family["pid"]))
    template.send_signal(how)
    eventually(lambda: is_gone(template.pid) or template.status() == psutil.STATUS_STOPPED)
    assert "one" in gateway.ask("one")
    assert gateway.agent()["pid"] == main["pid"]
    os.kill(main["pid"], signal.SIGKILL)
    restarted(gateway, main)
    assert "two" in gateway.ask("two")


def test_a_lone_agent_keeps_no_template_and_is_still_replaced(gateway):
    main = gateway.start().agent()
    assert [child.pid for child in psutil.Process(gateway.process.pid).children()] == [main["pid"]]
    os.kill(main["pid"], signal.SIGKILL)
    restarted(gateway, main)
    assert "hello" in gateway.ask("hello")


def test_a_second_gateway_is_refused(gateway, home):
    gateway.start()
    refusal = home.cli("gateway", "--port", "0", status=1).stderr
    assert refusal == f"clawherd: a gateway is already running on {home.state} (pid {gateway.process.pid})\n"
    assert "hello" in gateway.ask("hello")


@CONFINED_OR_NOT
def test_a_killed_gateway_leaves_no_lock_and_no_child(gateway, confine):
    gateway.start(two_agents(agents={"main": {"confine": confine}}))
    start_long_command(gateway)
    for agent in gateway.status()["agents"]:
        os.kill(agent["pid"], signal.SIGSTOP)
    descendants = [child.pid for child in psutil.Process(gateway.process.pid).children(recursive=True)]
    gateway.stop(signal.SIGKILL)
    eventually(lambda: all(map(is_gone, descendants)))
    assert "hello" in gateway.start().ask("hello")


def test_stopping_lets_the_running_turn_finish(gateway, model):
    gateway.start()
    go = threading.Event()
    model.script(Reply("finished", gate=go))
    running = gateway.later(gateway.ask, "slow")
    model.wait_for_requests(1)
    descendants = [child.pid for child in psutil.Process(gateway.process.pid).children(recursive=True)]
    gateway.process.terminate()
    eventually(lambda: gateway.http.get("/readyz").status_code == 503)
    assert gateway.post("late").status_code == 503
    go.set()
    assert running.result() == "finished"
    assert gateway.process.wait(60) == 0
    assert all(map(is_gone, descendants))


def test_a_busy_port_is_one_clear_line(gateway, home):
    gateway.configure({})
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        last_line = home.cli("gateway", "--port", port, status=1).stderr.splitlines()[-1]
    assert last_line.startswith(f"clawherd: cannot listen on 127.0.0.1:{port}: Address already in use")


def test_the_key_reaches_the_provider_and_nothing_else(gateway, home, model):
    home.env["ACME_KEY"] = model.key
    gateway.start({"models": {"providers": {"acme": {"apiKey": "${ACME_KEY}"}}}})
    assert "PATH=" in gateway.use_tool("exec", {"command": "env; cat /proc/*/environ"})
    model.script(Reply(f"The key {model.key} has expired", status=401))
    assert "The key *** has expired" in gateway.error("hello")
    gateway.stop()
    stored = [file.read_bytes() for file in home.path.rglob("*") if file.is_file()]
    assert not any(model.key.encode() in data for data in (*stored, *(request.raw for request in model.requests)))
