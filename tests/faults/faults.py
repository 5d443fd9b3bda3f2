"""The faults. Each is a context manager of a household and a `Random`; messages keep coming while it lasts."""

import json
import signal
import socket
import time
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from urllib.parse import urlsplit

import psutil

from agentproc.protocol.frames import Call, encode_frame, pack
from supervisor.gateway.control.requests import Chat
from tests.faults.household import FLOOD, HANG_SECONDS
from tests.faults.machine import break_hooks, no_descriptors
from tests.support.damage import page_numbers, root_pages, zero_page
from tests.support.fake_model import Reply
from tests.support.gateway import TOKEN, eventually

_DAY = 86_400
_MOST_DEAF_CLIENTS = 10  # Their conversations have to fit the disk.


@contextmanager
def signal_one(role, number, house, chance):
    """An agent, the channel's worker, or any other descendant. One that is stopped is left so."""

    def candidates():
        status = house.gateway.status()
        pids = {kind: {row["pid"] for row in status[kind]} for kind in ("agents", "channels")}
        descendants = psutil.Process(house.gateway.process.pid).children(recursive=True)
        if role in pids:
            return [process for process in descendants if process.pid in pids[role]]
        return [process for process in descendants if process.pid not in pids["agents"] | pids["channels"]]

    # With the template dead and no command running, there is no other.
    if found := candidates() if role == "others" else eventually(candidates, f"a process among the {role}"):
        with suppress(psutil.NoSuchProcess):
            chance.choice(found).send_signal(number)
    yield


@contextmanager
def kill_supervisor(house, _chance):
    house.restart()
    yield


@contextmanager
def stop_supervisor(house, chance):
    house.gateway.process.send_signal(signal.SIGSTOP)
    try:
        yield
        time.sleep(chance.uniform(0, 1.2 * HANG_SECONDS))
    finally:
        house.gateway.process.send_signal(signal.SIGCONT)


@contextmanager
def fill_disk(house, _chance, *, restart=False):
    with house.disk.full():
        yield
        if restart:
            house.restart()
        time.sleep(0.5)


@contextmanager
def damage_pages(house, chance):
    """Kill the gateway, and zero any page of the usage and a page of the mailbox that holds no waiting message."""
    own = house.gateway.home.paths.own
    house.gateway.stop(signal.SIGKILL)
    earlier = set(own.glob("mailbox.sqlite.damaged.*Z"))
    roots = root_pages(mailbox := own / "mailbox.sqlite")
    spare = [page for name, page in roots.items() if name not in ("inbox", "outbox", "contents")]
    zero_page(mailbox, chance.choice([1, *spare]))
    if (usage := own / "usage.sqlite").exists() and page_numbers(usage):
        zero_page(usage, chance.choice(page_numbers(usage)))
    house.gateway.start(executable=house.clock.launcher)
    yield
    eventually(lambda: set(own.glob("mailbox.sqlite.damaged.*Z")) - earlier, "the mailbox's repair")


@contextmanager
def jump_clock(house, chance):
    """Out, and then to another wrong time, which stays."""
    house.clock.set_ahead(offset := chance.choice([-400, -30, -1, 1, 8, 400]) * _DAY)
    yield
    result = eventually(lambda: house.gateway.say("what day is it?", session="clock").result, "an answer")
    transcript = house.gateway.home.paths.sessions("main") / f"{result.session_id}.jsonl"
    answered_ms = json.loads(transcript.read_bytes().splitlines()[-1])["message"]["timestamp"]
    assert abs(answered_ms / 1000 - time.time() - offset) < _DAY / 2, "the jump did not reach the agent"
    house.clock.set_ahead(chance.randrange(-40 * _DAY, 40 * _DAY))


@contextmanager
def use_up_processes(house, chance):
    """A process dies meanwhile, and cannot be replaced."""
    with (
        house.process_limit.reached(),
        signal_one(chance.choice(["agents", "channels"]), signal.SIGKILL, house, chance),
    ):
        yield
        time.sleep(0.5)


@contextmanager
def use_up_threads(house, _chance):
    """With a restart, since a busy gateway has idle threads to spare."""
    with house.process_limit.reached(forks=False):
        house.restart()
        yield
        time.sleep(0.5)


@contextmanager
def use_up_descriptors(house, _chance):
    with no_descriptors(house.gateway.process.pid):
        yield
        time.sleep(0.5)


@contextmanager
def break_features(house, chance):
    """One hook raises in every feature. For `prepare`, that fails the turns, since some features guard them."""
    break_hooks(house.clock.launcher, f"*.{chance.choice(['tools', 'prepare', 'steer', 'finished'])}", "*.status")
    yield
    house.gateway.status()
    time.sleep(0.3)
    break_hooks(house.clock.launcher)


@contextmanager
def stop_docker(house, _chance):
    with house.engine.stopped():
        yield
        time.sleep(1)


@contextmanager
def spoil_model(ways, house, chance):
    def spoil(reply, numbers):
        if chance.random() < 0.3:
            return reply
        house.garbled.update(numbers if ways is _rubbish else ())
        return chance.choice(ways(reply, chance))

    house.spoil = spoil
    yield
    time.sleep(0.7)
    house.spoil = None


def _stalls(reply, _chance):
    return [replace(reply, stall_after=chunks) for chunks in range(4)]


def _failures(reply, _chance):
    refusals = [Reply(status=status) for status in (400, 401, 404, 500, 503)]
    cuts = [replace(reply, cut_after=chunks) for chunks in range(3)]
    return [*refusals, *cuts, Reply(status=429, headers={"Retry-After": "1"})]


def _rubbish(reply, chance):
    def events(*deltas):
        chunks = [{"choices": [{"delta": delta}]} for delta in deltas]
        return Reply(body="".join(f"data: {text}\n\n" for text in [*map(json.dumps, chunks), "[DONE]"]))

    def call(**fields):
        return {"id": "same", "function": {"name": "read", "arguments": "{}"}} | fields

    return [
        Reply(""),
        Reply(body=chance.randbytes(2000)),
        Reply(body="<html>Bad gateway</html>"),
        Reply(body="data: " + "[" * 100_000 + "\n\n"),
        Reply(body='data: {"choices": 7, "usage": {"prompt_tokens": "many"}}\n\ndata: [DONE]\n\n'),
        Reply(calls=[("no such tool!", "{not json"), ("read", "[1]"), ("", '{"\\u0000": "\\ud800"}')]),
        events({"reasoning_content": "\udfff"}, {"content": "".join(reply.deltas) + "\ud800\0"})
        if reply.text
        else reply,
        events({"content": ["a list"]}, {"tool_calls": "none"}),
        events({"tool_calls": [call(index=0), call(index=1), call(index=2, id=""), call(index=3, id="é" * 300)]}),
        events({"tool_calls": [call(index=-1, function=None)]}),
    ]


@contextmanager
def never_read(house, _chance):
    """Enough HTTP streams to take all of an agent's slots, and a terminal. They stay to the end."""
    if house.deaf_clients < _MOST_DEAF_CLIENTS:
        body = json.dumps({"model": "openclaw/main", "stream": True, "messages": [{"role": "user", "content": FLOOD}]})
        head = f"Host: localhost\r\nAuthorization: Bearer {TOKEN}\r\nContent-Type: application/json"
        request = f"POST /v1/chat/completions HTTP/1.1\r\n{head}\r\nContent-Length: {len(body)}\r\n\r\n{body}"
        for _ in range(4):
            _send_deafly(house, socket.AF_INET, ("127.0.0.1", urlsplit(house.gateway.url).port), request.encode())
        chat = Chat(FLOOD, "main", f"deaf{house.deaf_clients}", live=True)
        control = str(house.gateway.home.paths.control_socket)
        _send_deafly(house, socket.AF_UNIX, control, encode_frame(Call(1, "Chat", pack(chat))))
    yield


def _send_deafly(house, family, address, data):
    client = house.cleanup.enter_context(socket.socket(family))
    client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
    client.connect(address)
    client.sendall(data)
    house.deaf_clients += 1


# By name: the fault, and how many of it are in the deck that a round draws from.
FAULTS = {
    "kill-agent": (partial(signal_one, "agents", signal.SIGKILL), 6),
    "kill-worker": (partial(signal_one, "channels", signal.SIGKILL), 2),
    "kill-other": (partial(signal_one, "others", signal.SIGKILL), 1),
    "kill-supervisor": (kill_supervisor, 3),
    "stop-agent": (partial(signal_one, "agents", signal.SIGSTOP), 1),
    "stop-worker": (partial(signal_one, "channels", signal.SIGSTOP), 1),
    "stop-other": (partial(signal_one, "others", signal.SIGSTOP), 1),
    "stop-supervisor": (stop_supervisor, 1),
    "full-disk": (fill_disk, 1),
    "full-disk-restart": (partial(fill_disk, restart=True), 1),
    "damaged-pages": (damage_pages, 1),
    "no-processes": (use_up_processes, 1),
    "no-threads": (use_up_threads, 1),
    "no-descriptors": (use_up_descriptors, 1),
    "feature-raises": (break_features, 1),
    "clock": (jump_clock, 2),
    "model-stalls": (partial(spoil_model, _stalls), 1),
    "model-fails": (partial(spoil_model, _failures), 1),
    "model-rubbish": (partial(spoil_model, _rubbish), 2),
    "deaf-client": (never_read, 1),
    "docker": (stop_docker, 1),
}
