"""What chats cost: a turn and a worker on each network's local server, then large inputs beside a tenth of each.

Run as `python -m tests.benchmarks.chat [networks] [large] [text]`.
"""

import socket
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from supervisor.base.discovery import load_member
from supervisor.base.visible_text import visible
from supervisor.channels.text.chunker import Chunker
from supervisor.channels.text.markdown import parse_markdown
from supervisor.channels.text.rich import split
from supervisor.config.accounts.network import network_named
from tests.benchmarks import instant_model
from tests.benchmarks.large_home import household
from tests.channels.chats import Chats
from tests.channels.matrix.homeserver import free_port
from tests.channels.whatsapp.offline import start_offline
from tests.support.fake_model import FakeModel, Reply
from tests.support.gateway import Gateway, Home, eventually

WARM_UP = 10
TURNS = 100
IDLE_SECONDS = 2
SECTION = (
    "## Notes 😀\n\nA sentence with **bold**, `code` and [a link](https://example.org/a). Another follows it.\n\n"
    "- one item\n- *another* item\n\n```python\nprint('hello')\n```\n\n"
)
# For each network: where its server lists what the account sent, and how many entries a turn adds there.
SENT = {
    "telegram": ("api", "sent", 1),
    "whatsapp": ("server", "sent", 1),
    "signal": ("server", "sent", 1),
    "slack": ("server", "messages", 2),
    "discord": ("server", "messages", 2),
    "matrix": ("relay", "sent", 1),
}


class Watched(list):
    """Polling it instead would take the interpreter from the servers that run in this process."""

    def __init__(self, items):
        super().__init__(items)
        self.changed = threading.Condition()

    def append(self, item):
        with self.changed:
            super().append(item)
            self.changed.notify_all()

    def wait_for(self, condition):
        with self.changed:
            assert self.changed.wait_for(condition, 120)


@contextmanager
def instant():
    port = free_port()
    with subprocess.Popen([sys.executable, "-I", instant_model.__file__, str(port)]) as process:
        try:
            with socket.socket() as probe:
                eventually(lambda: not probe.connect_ex(("127.0.0.1", port)))
            yield SimpleNamespace(url=f"http://127.0.0.1:{port}/v1", key="sk-instant-model")
        finally:
            process.kill()


@contextmanager
def scratch(model):
    """A gateway, and what a driver needs of pytest. Not under /tmp, which may be in memory, where syncing is free."""
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder, ExitStack() as cleanup:
        patch = cleanup.enter_context(pytest.MonkeyPatch.context())
        run = SimpleNamespace(stash={}, add_cleanup=cleanup.callback)
        gateway = Gateway(Home(Path(folder, "home")), model)
        yield gateway, SimpleNamespace(config=run, getfixturevalue=lambda _: patch)


@contextmanager
def chats_on(name, model):
    driver = load_member("tests.channels.drivers", name).DRIVER
    with scratch(model) as (gateway, request), closing(driver(request, gateway.home)) as network:
        chats, (holder, attribute, _) = Chats(gateway, name, network), SENT[name]
        chats.sent = Watched(getattr(getattr(network, holder), attribute))
        setattr(getattr(network, holder), attribute, chats.sent)
        try:
            yield chats
        finally:
            gateway.stop()


def turn_ms(chats):
    wanted, began = len(chats.sent) + SENT[chats.channel][2], time.perf_counter()
    chats.say("alice", "hello")
    chats.sent.wait_for(lambda: len(chats.sent) >= wanted)
    taken = time.perf_counter() - began
    time.sleep(0.005)  # Nobody answers before the last turn's books are closed.
    return 1000 * taken


def timed_turns(chats):
    """The median turn, then the supervisor's and the worker's CPU for one, in ms."""
    for _ in range(WARM_UP):
        turn_ms(chats)
    turns = TURNS // 4 if chats.channel == "matrix" else TURNS  # Synapse takes its time.
    with spending(chats) as spent:
        taken = statistics.median(turn_ms(chats) for _ in range(turns))
    return taken, *(each / turns for each in spent)


@contextmanager
def spending(chats):
    """Yields a list that ends up with the supervisor's and the worker's CPU, in ms."""
    processes, spent = [psutil.Process(pid) for pid in (chats.gateway.process.pid, chats.status()["pid"])], []

    def used():
        return [1000 * sum(process.cpu_times()[:2]) for process in processes]

    before = used()
    yield spent
    spent += (round(now - earlier) for now, earlier in zip(used(), before, strict=True))


def wake_ups(pid):
    return sum(int(file.read_text().split()[2]) for file in Path(f"/proc/{pid}/task").glob("*/schedstat"))


def at_rest(pid):
    """The columns for a worker's memory, and for how often it is woken."""
    time.sleep(0.2)
    before = wake_ups(pid)
    time.sleep(IDLE_SECONDS)
    sizes = dict(line.split()[:2] for line in Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines())
    return *(f"{int(sizes[kind]) / 1024:.0f}" for kind in ("Pss:", "Anonymous:")), wake_ups(pid) - before


def written(cell):
    if isinstance(cell, list | tuple):
        return " + ".join(map(written, cell))
    return f"{cell:.1f}" if isinstance(cell, float) else str(cell)


def row(*cells):
    print("|", " | ".join(map(written, cells)), "|", flush=True)


def table(*headings):
    print()
    row(*headings)
    print("|---" * len(headings) + "|")


def networks():
    memory = ("Worker's PSS, MiB", "Of it the worker's alone", f"Wake-ups in {IDLE_SECONDS} idle s")
    table("Network", "Turn, ms", "Supervisor's CPU, ms", "Worker's CPU, ms", *memory)
    with instant() as model:
        for name in SENT:
            with chats_on(name, model) as chats:
                row(network_named(name).title, *timed_turns(chats.start()), *at_rest(chats.status()["pid"]))
        with scratch(model) as (gateway, request):
            pid = start_offline(gateway, request.getfixturevalue("monkeypatch"))["pid"]
            row("WhatsApp with its Go library, and no network", "", "", "", *at_rest(pid)[:2], "")
            gateway.stop()


def answer(chats, deltas):
    chats.say("alice", "/new")
    chats.settle()
    chats.model.script(Reply([*deltas, "\n\nThe end"]))
    with spending(chats) as spent:
        chats.say("alice", "go")
        eventually(lambda: chats.sent[-1]["text"].endswith("The end"), "the answer")
    return spent


def streams():
    modes = {"whole": {}, "in blocks": {"blockStreaming": True}, "with a preview": {"streaming": {"mode": "partial"}}}
    with FakeModel() as model, chats_on("telegram", model) as chats:
        answer(chats.start(), [SECTION * 50])
        row("An answer of 1 MB", *(answer(chats, [SECTION * 100] * count) for count in (6, 60)))
        for name, account in modes.items():
            chats.reload(account)
            answer(chats, [SECTION * 50])
            words = [word + " " for word in SECTION.split(" ")] * 2000
            row(f"20,000 deltas, {name}", *(answer(chats, words[:count]) for count in (2000, 20_000)))


def with_bindings(chats, count):
    chats.reload(**household(2, count))
    return timed_turns(chats)[1:]


def with_old_rows(chats, count):
    chats.gateway.stop()
    with closing(sqlite3.connect(chats.gateway.home.paths.own / "mailbox.sqlite")) as mailbox, mailbox:
        rows = ((f"telegram:default:{number % 50}:{number}#", int(time.time() * 1000)) for number in range(count))
        mailbox.executemany("INSERT OR IGNORE INTO inbox (id, at_ms) VALUES (?, ?)", rows)
    chats.start().say("alice", "/new")
    chats.settle()
    return timed_turns(chats)[1:]


def backlog(chats, count):
    """It comes as one burst. Each message gets a turn of its own, where the usual queue would merge them."""
    wanted = len(chats.sent) + count
    with spending(chats) as spent:
        with chats.network.api._changed:
            for number in range(count):
                person = {"id": 5000 + number % 100, "is_bot": False, "first_name": "Guest"}
                chats.network.api.deliver(person, {"id": person["id"], "type": "private"}, text="hello")
        chats.sent.wait_for(lambda: len(chats.sent) >= wanted)
    return spent


def large():
    table("Through Telegram, ms of the supervisor's + the worker's CPU", "A tenth", "All")
    streams()
    with instant() as model, chats_on("telegram", model) as chats:
        chats.start()
        row("A turn beside 1,000 bindings", *(with_bindings(chats, count) for count in (100, 1000)))
        row("A turn beside 100,000 old rows", *(with_old_rows(chats, count) for count in (10_000, 100_000)))
        chats.reload({"allowFrom": ["*"]}, messages={"queue": {"mode": "followup"}})
        row("A backlog of 1,000 messages in 100 chats", *(backlog(chats, count) for count in (100, 1000)))


def text():
    def timed(function, argument):
        began = time.process_time()
        function(argument)
        return round(1000 * (time.process_time() - began))

    def in_blocks(markdown):
        chunker = Chunker(800, 1200)
        return chunker.feed(markdown) + chunker.end()

    table("1 MB of Markdown, ms of CPU", "A tenth", "All")
    documents = [SECTION * (size // len(SECTION)) for size in (100_000, 1_000_000)]
    for name, function in {"Hiding marks": visible, "Cutting blocks": in_blocks, "Parsing": parse_markdown}.items():
        row(name, *(timed(function, document) for document in documents))
    parsed = [parse_markdown(document) for document in documents]
    for name in SENT:
        network = network_named(name)
        connector = load_member("supervisor.channels.networks", f"{name}.connector").CONNECTOR

        def fit(rich, limit=network.text_limit, size=connector.size):
            return list(split(rich, limit, lambda part: size(None, part)))

        row(f"Splitting and marking up for {network.title}", *(timed(fit, rich) for rich in parsed))


if __name__ == "__main__":
    for part in sys.argv[1:] or ("networks", "large", "text"):
        {"networks": networks, "large": large, "text": text}[part]()
