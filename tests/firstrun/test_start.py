import signal
import subprocess
import threading

import pytest

from tests.support.fake_model import Reply
from tests.support.gateway import CLAWHERD, base_config, eventually, is_gone, merged
from tests.support.terminal import at_terminal, descendants, exit_status


@pytest.fixture(autouse=True)
def configured(home, model):
    home.write_config(base_config(model))


def held_turn(home, model, gate):
    """A `start --message` whose model has been asked, and the processes that it has started by then."""
    model.script(Reply("the answer", gate=gate))
    command = [CLAWHERD, "start", "--message", "hello"]
    start = subprocess.Popen(command, env=home.env, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True)
    model.wait_for_requests(1)
    started = descendants(start.pid)
    assert len(started) >= 2
    return start, started


def test_one_message_prints_only_the_answer_and_leaves_no_process(home, model):
    start, started = held_turn(home, model, gate := threading.Event())
    gate.set()
    assert (start.communicate()[0], start.returncode) == ("the answer\n", 0)
    assert all(map(is_gone, started))


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_its_gateway_ends_with_it(home, model, how):
    start, started = held_turn(home, model, threading.Event())
    start.send_signal(how)
    start.communicate()
    eventually(lambda: all(map(is_gone, started)))


def test_it_joins_a_running_gateway_and_leaves_it_running(home, gateway):
    gateway.start()
    assert home.cli("start", "--message", "-", input="\ufeffcafé").stdout.endswith("\ncafé\n")
    assert gateway.status()["gateway"]["pid"] == gateway.process.pid


def test_a_busy_port_does_not_stop_it(home, hub):
    home.env["OPENCLAW_GATEWAY_PORT"] = str(hub.server_port)
    done = home.cli("start", "--message", "hello")
    assert done.stdout.endswith("hello\n")
    assert f"Port {hub.server_port} is in use" in done.stderr


def test_a_gateway_that_cannot_start_gives_its_own_reason(home, model):
    home.write_config(merged(base_config(model), {"gateway": {"auth": {"token": "${MY_TOKEN}"}}}))
    (line,) = home.cli("start", "--message", "hello", status=78).stderr.splitlines()
    assert "MY_TOKEN is not set" in line


def test_a_failed_turn_fails_the_command(home, model):
    model.script(Reply(status=401, body={"error": {"message": "the key has expired"}}))
    done = home.cli("start", "--message", "hello", status=1)
    assert (done.stdout, "the key has expired" in done.stderr) == ("", True)


def test_at_a_terminal_it_opens_the_chat(home, model):
    model.script("pong")
    with at_terminal(home, "start") as terminal:
        terminal.expect_exact("acme/swift-1")
        started = descendants(terminal.pid)
        terminal.send("ping\r")
        terminal.expect_exact("pong")
        terminal.send("/exit\r")
        assert exit_status(terminal) == 0
    assert started and all(map(is_gone, started))
