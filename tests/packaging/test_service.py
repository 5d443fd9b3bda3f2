"""The gateway as a service: what systemd hears over a real socket, stopping, and starting after an upgrade."""

import os
import signal
import socket
import sys
import uuid

import psutil
import pytest

from supervisor.features.systemd.requests import SetVariables
from tests.support.fake_model import Reply
from tests.support.gateway import TIMEOUT, eventually, is_gone

IMPATIENT_GATEWAY = f"""#!{sys.executable}
from supervisor.cli.main import main
from supervisor.gateway.turns import dispatcher
dispatcher.DRAIN_SECONDS = 0.2
raise SystemExit(main())
"""


class Manager:
    def __init__(self, listener):
        self.listener = listener

    def next(self):
        self.listener.settimeout(TIMEOUT)
        message = self.listener.recv(65536)
        assert len(message) < 4096
        return dict(line.split("=", 1) for line in message.decode().split("\n"))

    def until(self, field):
        while field not in (message := self.next()):
            pass
        return message

    def waiting(self):
        self.listener.setblocking(False)
        try:
            return self.listener.recv(65536)
        except BlockingIOError:
            return None


@pytest.fixture
def manager(home, gateway):
    """It asks for `gateway` so as to close first: a gateway would wait for room in a queue that nobody reads."""
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as listener:
        name = f"clawherd-test-{uuid.uuid4()}"
        listener.bind(f"\0{name}")
        home.env["NOTIFY_SOCKET"] = f"@{name}"
        yield Manager(listener)


def test_each_phase_is_announced_with_a_status(gateway, manager):
    gateway.start({"gateway": {"reload": {"mode": "off"}}})
    assert manager.next() == {"READY": "1", "STATUS": f"1 of 1 agents running, on {gateway.url}"}
    gateway.reload({"gateway": {"reload": {"mode": "off"}}, "agents": {"list": [{"id": "a"}, {"id": "b"}]}})
    reloading = manager.next()
    assert reloading["RELOADING"] == "1" and int(reloading["MONOTONIC_USEC"]) > 0
    assert manager.next()["STATUS"].startswith("2 of 2 agents")
    assert gateway.stop() == 0
    assert manager.next()["STOPPING"] == "1"
    assert manager.waiting() is None


@pytest.mark.parametrize("key", ["dény", "拒否\nMAINPID=1", "拒" * 3000], ids=["latin", "two-lines", "long"])
def test_a_refused_reload_ends_ready_and_says_why(gateway, manager, key):
    gateway.start()
    manager.until("READY")
    gateway.configure({"tools": {key: []}})
    message = manager.until("READY")
    assert set(message) == {"READY", "STATUS"}
    assert message["STATUS"].startswith("CONFIG INVALID") and key[:2] in message["STATUS"]


def test_the_status_names_an_agent_that_cannot_run(gateway, manager):
    gateway.start({"agents": {"list": [{"id": "a"}, {"id": "b", "runtime": {"type": "acp"}}]}})
    status = manager.until("READY")["STATUS"]
    assert status.startswith("1 of 2") and "agent b is blocked" in status


def test_the_watchdog_is_fed_by_the_loop_and_its_signal_shows_where_that_was(gateway, home, manager):
    home.env["WATCHDOG_USEC"] = "1500000"
    gateway.start()
    manager.until("READY")
    assert [manager.next()["WATCHDOG"] for _ in range(2)] == ["1", "1"]
    gateway.expects_tracebacks = True
    assert gateway.stop(signal.SIGABRT) == -signal.SIGABRT
    assert "most recent call first" in gateway.log


def test_another_process_watchdog_is_left_alone(gateway, home, manager):
    home.env |= {"WATCHDOG_USEC": "3000", "WATCHDOG_PID": str(os.getpid())}
    gateway.start()
    assert "READY" in manager.next()
    assert "NOTIFY_SOCKET" not in gateway.use_tool("exec", {"command": "env"})
    assert manager.waiting() is None


def test_a_key_that_is_handed_over_is_used_from_the_next_reload(gateway, home, model):
    home.env["ACME_KEY"] = model.key
    gateway.start({"models": {"providers": {"acme": {"apiKey": "${ACME_KEY}"}}}})
    model.key = "sk-rotated-key-9876543210"
    gateway.call(SetVariables({"ACME_KEY": model.key}))
    gateway.reload()
    assert "ACME_KEY" not in gateway.use_tool("exec", {"command": "env"})


def test_a_stop_during_a_long_command_ends_by_itself_and_the_session_goes_on(
    gateway, home, model, manager, monkeypatch
):
    impatient = home.path / "impatient"
    impatient.write_text(IMPATIENT_GATEWAY)
    impatient.chmod(0o755)
    monkeypatch.setattr("tests.support.gateway.CLAWHERD", impatient)
    gateway.start()
    model.script(Reply(calls=[("exec", {"command": "echo >>began; sleep 600", "yieldMs": 120_000})]))
    turn = gateway.later(gateway.error, "work")
    eventually((home.workspace / "began").exists)
    descendants = psutil.Process(gateway.process.pid).children(recursive=True)
    gateway.process.terminate()
    manager.until("STOPPING")
    assert gateway.process.wait(TIMEOUT) == 0
    assert turn.result()
    assert all(is_gone(process.pid) for process in descendants)
    assert "next" in gateway.start().ask("next")
    assert len(model.requests[-1].tool_results) == 1
    assert (home.workspace / "began").read_text() == "\n"


def test_retired_keys_are_named_and_the_file_is_kept(gateway, home):
    gateway.configure({"identity": {"name": "Kit"}, "session": {"resetByType": {"dm": {"atHour": 1}}}})
    before = home.config.read_bytes()
    assert "hello" in gateway.start().ask("hello")
    assert "identity: is retired" in gateway.log and "session.resetByType.dm: is an old name" in gateway.log
    assert home.config.read_bytes() == before
