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

from supervisor.channels.network import network_named
from supervisor.channels.text.chunker import Chunker
from supervisor.channels.text.markdown import parse_markdown
from supervisor.channels.text.rich import split
from supervisor.channels.text.visible import visible
from supervisor.discovery import load_member
from tests.benchmarks import instant_model
from tests.benchmarks.large_home import household
from tests.channels.chats import Chats
from tests.channels.matrix.homeserver import free_port
from tests.channels.whatsapp.offline import start_offline
from tests.support.fake_model import FakeModel, Reply
from tests.support.gateway import Gateway, Home, eventually

WARM_UP = 10
TURNS = 50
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


def median_turn_ms(chats):
    for _ in range(WARM_UP):
        turn_ms(chats)
    return statistics.median(turn_ms(chats) for _ in range(TURNS))


def per_thread(pid, field):
    return sum(int(file.read_text().split()[field]) for file in Path(f"/proc/{pid}/task").glob("*/schedstat"))


def cpu_ms(pid):
    return per_thread(pid, 0) / 1e6


def at_rest(pid):
    """The columns for a worker's memory, and for how often it is woken."""
    time.sleep(0.2)
    before = per_thread(pid, 2)
    time.sleep(IDLE_SECONDS)
    sizes = dict(line.split()[:2] for line in Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines())
    return *(f"{int(sizes[kind]) / 1024:.0f}" for kind in ("Pss:", "Anonymous:")), per_thread(pid, 2) - before


def row(*cells):
    print("|", " | ".join(f"{cell:.1f}" if isinstance(cell, float) else str(cell) for cell in cells), "|", flush=True)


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
                chats.start()
                for _ in range(WARM_UP):
                    turn_ms(chats)
                pids = chats.gateway.process.pid, chats.status()["pid"]
                before = [cpu_ms(pid) for pid in pids]
                taken = statistics.median(turn_ms(chats) for _ in range(TURNS))
                used = [(cpu_ms(pid) - earlier) / TURNS for pid, earlier in zip(pids, before, strict=True)]
                row(network_named(name).title, taken, *used, *at_rest(pids[1]))
        with scratch(model) as (gateway, request):
            pid = start_offline(gateway, request.getfixturevalue("monkeypatch"))["pid"]
            row("WhatsApp with its Go library, and no network", "", "", "", *at_rest(pid)[:2], "")
            gateway.stop()


@contextmanager
def spending(chats):
    """Yields a list that ends up with the CPU of the supervisor and the worker together, in ms."""
    processes, spent = [psutil.Process(pid) for pid in (chats.gateway.process.pid, chats.status()["pid"])], []
    before = sum(sum(process.cpu_times()[:2]) for process in processes)
    yield spent
    spent.append(round(1000 * (sum(sum(process.cpu_times()[:2]) for process in processes) - before)))


def answer(chats, deltas):
    chats.say("alice", "/new")
    chats.settle()
    chats.model.script(Reply([*deltas, "\n\nThe end"]))
    with spending(chats) as spent:
        chats.say("alice", "go")
        eventually(lambda: chats.sent[-1]["text"].endswith("The end"), "the answer")
    return spent[0]


def streams():
    modes = {"whole": {}, "in blocks": {"blockStreaming": True}, "with a preview": {"streaming": {"mode": "partial"}}}
    with FakeModel() as model, chats_on("telegram", model) as chats:
        answer(chats.start(), [SECTION * 50])
        row("An answer of 1 MB, CPU", *(answer(chats, [SECTION * 100] * count) for count in (6, 60)))
        for name, account in modes.items():
            chats.reload(account)
            answer(chats, [SECTION * 50])
            words = [word + " " for word in SECTION.split(" ")] * 2000
            row(f"20,000 deltas, {name}, CPU", *(answer(chats, words[:count]) for count in (2000, 20_000)))


def with_bindings(chats, count):
    chats.reload(**household(2, count))
    return median_turn_ms(chats)


def with_old_rows(chats, count):
    chats.gateway.stop()
    with closing(sqlite3.connect(chats.gateway.home.paths.own / "mailbox.sqlite")) as mailbox, mailbox:
        rows = ((f"telegram:default:{number % 50}:{number}#", int(time.time() * 1000)) for number in range(count))
        mailbox.executemany("INSERT OR IGNORE INTO inbox (id, at_ms) VALUES (?, ?)", rows)
    chats.start().say("alice", "/new")
    chats.settle()
    return median_turn_ms(chats)


def backlog(chats, count):
    """It comes as one burst. Each message gets a turn of its own, where the usual queue would merge them."""
    wanted = len(chats.sent) + count
    with spending(chats) as spent:
        with chats.network.api._changed:
            for number in range(count):
                person = {"id": 5000 + number % 100, "is_bot": False, "first_name": "Guest"}
                chats.network.api.deliver(person, {"id": person["id"], "type": "private"}, text="hello")
        chats.sent.wait_for(lambda: len(chats.sent) >= wanted)
    return spent[0]


def large():
    table("Through Telegram, ms", "A tenth", "All")
    streams()
    with instant() as model, chats_on("telegram", model) as chats:
        chats.start()
        row("A turn beside 1,000 bindings", *(with_bindings(chats, count) for count in (100, 1000)))
        row("A turn beside 100,000 old rows", *(with_old_rows(chats, count) for count in (10_000, 100_000)))
        chats.reload({"allowFrom": ["*"]}, messages={"queue": {"mode": "followup"}})
        row("A backlog of 1,000 messages in 100 chats, CPU", *(backlog(chats, count) for count in (100, 1000)))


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
