"""One part's failure, or a machine that has run short, leaves the rest of the gateway serving."""

import shutil
import signal
import socket
import ssl
import threading
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from urllib.parse import urlsplit

import httpx2
import psutil
import pytest
import trio

from agentproc.shared.threads import run_in_thread
from supervisor.base.envelope import OPERATOR, Outcome
from supervisor.base.tasks import Tasks
from supervisor.gateway.http.server import MAX_CONNECTIONS
from supervisor.gateway.turns.lane import Lane
from supervisor.gateway.turns.run import AwaitedReply, Submission, new_input
from tests.faults.broken_hooks import FEATURES, HOOKS
from tests.faults.machine import Clock, ProcessLimit, break_hooks, no_descriptors
from tests.support.fake_model import Reply
from tests.support.gateway import TIMEOUT, TOKEN, eventually
from tests.support.rigs import CACHE, unavailable

GUARDS = {feature.__name__ for feature in FEATURES if feature.guards_turns}
NAMES = {feature.__name__ for feature in FEATURES}


@pytest.fixture
def launcher(gateway):
    if not shutil.which("cc"):
        unavailable("the fault harness needs a C compiler")
    CACHE.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=CACHE) as folder:
        gateway.expects_tracebacks = True
        yield Clock(Path(folder)).launcher
        gateway.end()


def warnings(gateway):
    return "\n".join(gateway.status()["warnings"])


async def test_a_task_that_fails_is_started_again_and_shown_for_an_hour(nursery, autojump_clock):
    async def flaky():
        starts.append(None)
        if len(starts) < 4:
            raise KeyError

    tasks, starts = Tasks(nursery), []
    tasks.keep_running(flaky)
    await trio.sleep(600)
    assert len(starts) == 4
    assert "flaky failed with KeyError, 3 times" in tasks.warnings()[0]
    await trio.sleep(3600)
    assert tasks.warnings() == []


async def test_work_that_itself_cannot_start_a_thread_is_not_repeated():
    def work():
        runs.append(None)
        raise RuntimeError("can't start new thread")

    runs = []
    with pytest.raises(RuntimeError):
        await run_in_thread(work)
    assert len(runs) == 1


async def test_an_exception_in_a_sessions_queue_gives_each_message_an_outcome(nursery):
    async def execute(_lane, run):
        if run.lead.input.text == "raise":
            raise KeyError
        return Outcome("command")

    async def outcomes(*texts, mode):
        closed = trio.Event()
        lane = Lane(state, "main", "key", execute, lambda _: closed.set())
        sent = [Submission("main", "key", new_input(text), OPERATOR, AwaitedReply(), queue_mode=mode) for text in texts]
        lane.command_began()
        lane.waiting += sent
        lane.command_ended()
        await closed.wait()
        return [(await submission.reply.outcome()).kind for submission in sent]

    state = SimpleNamespace(tasks=Tasks(nursery), settings=None)
    assert await outcomes("raise", "fine", mode="followup") == ["failed", "command"]
    # With no settings, looking up the session's queue mode raises.
    assert await outcomes("one", "two", mode=None) == ["failed", "failed"]


def test_every_hook_of_every_feature_can_fail(gateway, model, launcher):
    gateway.start(executable=launcher)
    others = [f"*.{hook}" for hook in HOOKS if hook not in ("prepare", "steer")]  # A guard's `prepare` may steer.
    break_hooks(launcher, *others, *(f"{name}.{hook}" for name in NAMES - GUARDS for hook in ("prepare", "steer")))
    model.script("one", "two", "three")
    assert gateway.ask("hello") == "one"
    assert "Channels failed to take up the new config" in "".join(gateway.reload({"logging": {"level": "info"}}))
    shown = warnings(gateway)
    for hook in ("tools", "finished", "changes", "apply", "announce", "status", "serve_control"):
        assert [name for name in NAMES if f"{name}.{hook} failed with InjectedFault" not in shown] == []
    assert gateway.say("/help").result  # With no commands, it is a message.

    for guard in GUARDS:
        break_hooks(launcher, f"{guard}.prepare")
        assert "internal error" in gateway.error("hello")
    assert len(model.requests) == 2

    break_hooks(launcher, "*.session_facts", "*.stop_session")
    assert [gateway.say(command).kind for command in ("/help", "/status", "/stop")] == ["command"] * 3
    assert gateway.ask("hello") == "three"
    break_hooks(launcher, "*")
    assert gateway.stop() == 0


def test_features_that_fail_to_start_leave_the_rest(gateway, model, launcher):
    break_hooks(launcher, *(f"{name}.__init__" for name in NAMES - GUARDS - {"Toolbox"}), "*.run", "*.serve_http")
    gateway.start(executable=launcher)
    model.script("one")
    assert gateway.say("hello").kind == "answered"
    assert "Skills failed to start" in warnings(gateway)
    assert gateway.http.get("/readyz").status_code == 200
    assert gateway.stop() == 0

    break_hooks(launcher, "Sandboxes.__init__", "Terminal.serve_agent")
    gateway.start(executable=launcher)
    assert "Sandboxes failed to start" in gateway.error("hello")
    assert len(model.requests) == 1


def test_it_serves_at_the_process_limit_and_recovers_from_having_no_descriptors(gateway, home, model, launcher):
    limit = ProcessLimit(launcher.parent)
    home.env["LD_PRELOAD"] = str(limit.library)
    model.responder = lambda _: Reply("here")
    with limit.reached(forks=False):
        gateway.start(executable=launcher)
        assert gateway.ask("hello") == "here"
        assert gateway.say("/think low").kind == "command"
        assert psutil.Process(gateway.process.pid).num_threads() == 1
    with limit.reached():
        psutil.Process(gateway.agent()["pid"]).send_signal(signal.SIGKILL)
        eventually(lambda: gateway.agent()["state"] != "running")
    assert gateway.ask("hello") == "here"

    pid = gateway.agent()["pid"]
    with no_descriptors(gateway.process.pid):
        psutil.Process(pid).send_signal(signal.SIGKILL)
        waiting = gateway.later(httpx2.get, f"{gateway.url}/healthz", timeout=TIMEOUT, trust_env=False)
        eventually(lambda: "new connections are waiting" in gateway.log and "could not be started" in gateway.log)
    assert waiting.result().status_code == 200
    eventually(lambda: gateway.agent()["state"] == "running")
    assert gateway.ask("hello") == "here"
    assert not psutil.pid_exists(pid)
    assert "Traceback" not in gateway.log


def test_clients_without_credentials_cannot_fill_the_port(gateway, model):
    def stall(data, port):
        for _ in range(MAX_CONNECTIONS + 8):
            clients.enter_context(socket.create_connection(("127.0.0.1", port))).sendall(data)

    post = b"POST /ui/api/SignIn HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99\r\n\r\n"
    gateway.start()
    port = urlsplit(gateway.url).port
    model.script(Reply("kept", gate=(go := threading.Event())))
    running = gateway.later(gateway.ask, "hello")
    eventually(lambda: model.requests)
    for data in (post, post[:30], post.replace(b"/ui/api/SignIn", b"/v1/chat/completions")):
        with ExitStack() as clients:
            stall(data, port)
            signed_in = httpx2.post(f"{gateway.url}/ui/api/SignIn", json={"secret": TOKEN}, trust_env=False)
            assert signed_in.status_code == 200
    go.set()
    assert running.result() == "kept"

    gateway.reload({"gateway": {"tls": {"enabled": True}}})
    trust = ssl.create_default_context(cafile=gateway.home.state / "gateway/tls/gateway-cert.pem")
    with ExitStack() as clients:
        stall(b"\x16\x03\x01", port)
        assert httpx2.get(f"https://localhost:{port}/healthz", verify=trust, trust_env=False).status_code == 200
