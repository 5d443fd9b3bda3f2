"""What skills, memory, jobs and the supervisor's tools cost as a home grows: `python -m tests.benchmarks.features`.

Each figure is the CPU time of the gateway and all of its processes. That of a tool includes its turn.
Name parts to run only those, as in `... features memory jobs`.
"""

import itertools
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import contextmanager
from pathlib import Path

import psutil

from supervisor.config.loading.loader import inspect_settings
from supervisor.features.mcp.requests import ProbeServers
from supervisor.features.schedule.requests import ListJobRuns, ListJobs, RunJob, SaveJob
from supervisor.features.schedule.store import open_store
from tests.benchmarks import large_home
from tests.benchmarks.large_home import LARGE, SMALL, TENTH
from tests.support.fake_model import FakeModel, Reply
from tests.support.gateway import Gateway, Home, eventually
from tests.support.site import Page, Site

SIZES = (SMALL._replace(skills=0, notes=10), TENTH, LARGE)
PAGE_BYTES = (20_000, 200_000, 2_000_000)
QUIET = {"agents": {"defaults": {"heartbeat": {"every": "0m"}}}}
_sessions = (f"s{number}" for number in itertools.count())


class Bench:
    def __init__(self, gateway, figures):
        self.gateway, self.home, self.model = gateway, gateway.home, gateway.model
        self._figures = figures

    def cpu_ms(self):
        if not self.gateway.process or self.gateway.process.poll() is not None:
            return 0
        top = psutil.Process(self.gateway.process.pid)
        seconds = 0
        for process in (top, *top.children(recursive=True)):
            ended = process.cpu_times()
            # The process's own clock, as `clock_getcpuclockid` names it, is finer than /proc's.
            seconds += time.clock_gettime(~process.pid << 3 | 2) + ended.children_user + ended.children_system
        return 1000 * seconds

    def time(self, name, action, times=1, each=1):
        """An action that is repeated is first run once unmeasured."""
        if times > 1:
            action()
        before = self.cpu_ms()
        for _ in range(times):
            action()
        self._figures[name].append((self.cpu_ms() - before) / times / each)

    def turn(self):
        assert self.gateway.ask("ping", session=next(_sessions)) == "pong"

    def tool(self, name, arguments, expected):
        result = self.gateway.use_tool(name, arguments, session=next(_sessions))
        assert expected in result, result[:500]


def skills(bench, sizes):
    bench.home.cli("setup")
    large_home.add_skills(bench.home, sizes.skills)
    bench.time("Skills: start and first turn, all new", lambda: (bench.gateway.start(QUIET), bench.turn()))
    bench.gateway.stop()
    bench.time("Skills: restart and first turn", lambda: (bench.gateway.start(), bench.turn()))
    bench.time("Skills: a turn", bench.turn, 30)
    large_home.write_skill(bench.home.workspace / "skills" / "added", "An addition")
    bench.time("Skills: the turn after one is added", bench.turn)
    assert "- added" in bench.model.requests[-1].system


def memory(bench, sizes):
    def search(query="token7", expected="note-7.md"):
        bench.tool("memory_search", {"query": query}, expected)

    def change_and_search():
        (bench.home.workspace / "memory/note-3.md").write_text(word := next(_sessions))
        search(word, "note-3.md")

    bench.gateway.start(QUIET)
    large_home.add_notes(bench.home, sizes.notes)
    bench.time("Notes: a turn", bench.turn, 30)
    bench.time("Notes: the first `memory_search`", search)
    bench.time("Notes: a later one", search, 10)
    bench.time("Notes: one for words that all of them have", lambda: search("bala kenel mison", "note-"), 10)
    bench.time("Notes: one after a note has changed", change_and_search, 10)
    bench.time("Notes: `memory_get`", lambda: bench.tool("memory_get", {"path": "memory/note-7.md"}, "token7"), 10)


def jobs(bench, sizes):
    def runs():
        return gateway.call(ListJobRuns(limit=1))

    def fire():
        run_id = gateway.call(RunJob(job["id"]))
        eventually(lambda: bench.model.requests and run_id in str(runs()))

    def fire_all():
        asked = len(bench.model.requests)
        gateway.call(RunJob(job["id"]))  # which has the scheduler look again
        bench.model.wait_for_requests(asked + len(every), timeout=600)
        eventually(lambda: not any("running" in each["state"] for each in gateway.call(ListJobs())))

    gateway, fields = bench.gateway, {"schedule": {"everyMs": 10**9}, "payload": {"message": "ping"}}
    fields["delivery"] = {"mode": "none"}
    gateway.configure(QUIET)
    large_home.add_jobs(bench.home, sizes.jobs)
    bench.time("Jobs: start", gateway.start)
    bench.time("Jobs: list", lambda: gateway.call(ListJobs()), 5)
    bench.time("Jobs: list with the `cron` tool", lambda: bench.tool("cron", {"action": "list"}, "job-1"), 5)
    bench.time("Jobs: add one", lambda: gateway.call(SaveJob(fields)), 10)
    job = gateway.call(SaveJob(fields))
    bench.time("Jobs: one fires", fire, 10)
    with open_store(inspect_settings(bench.home.paths, bench.home.env)) as store:
        for each in (every := store.all()):
            each.state.next_run_at_ms = 1 if each.id != job["id"] else None
            store.put(each)
    bench.time("Jobs: all fire at once, for each", fire_all, each=len(every))


def sessions(bench, sizes):
    def spawn():
        calls = [("sessions_spawn", {"task": "ping"}), ("sessions_yield", {})]
        bench.model.script(Reply(calls=calls))
        bench.turn()
        assert "status ok" in bench.model.requests[-1].last_text

    large_home.add_sessions(bench.home, sizes.sessions, sizes.transcript_bytes)
    bench.gateway.start(QUIET | {"tools": {"sessions": {"visibility": "agent"}}})
    bench.time("Sessions: `sessions_list`", lambda: bench.tool("sessions_list", {}, "agent:main:s"), 5)
    bench.time(
        "Sessions: the same with `search`", lambda: bench.tool("sessions_list", {"search": "chat-2"}, "chat-2"), 5
    )
    history = {"sessionKey": "main"}
    bench.time("Sessions: `sessions_history`", lambda: bench.tool("sessions_history", history, "assistant"), 5)
    bench.time("Sessions: `session_status`", lambda: bench.tool("session_status", {}, "swift-1"), 5)
    message = {"sessionKey": "chat-1", "message": "ping"}

    def send():
        bench.model.script(Reply(calls=[("sessions_send", message)]))
        bench.turn()
        assert '"reply":"pong"' in bench.model.requests[-1].tool_results[-1]

    bench.time("Sessions: `sessions_send` and its turn", send, 5)
    bench.time("Sessions: a subagent, from spawn to report", spawn, 10)


def helpers(bench, sizes):
    size = PAGE_BYTES[SIZES.index(sizes)]
    server = {"command": sys.executable, "args": [str(Path(__file__).parents[1] / "mcp/server.py")]}
    config = {"clawherd": {"web": {"allowedHostnames": ["localhost"]}}, "mcp": {"servers": {"db": server}}}
    bench.gateway.start(QUIET | config | {"tools": {"web": {"fetch": {"maxResponseBytes": 2 * size}}}})
    bench.gateway.call(ProbeServers(None))
    paragraph = f"<div><p>{large_home.prose(150, 0)} <a href=/more>more</a> <b>on that</b></p></div>"
    with Site() as site:
        site.pages["/"] = Page(f"<title>Long</title><main>{paragraph * (size // len(paragraph))}</main>")
        bench.time("Pages: `web_fetch`", lambda: bench.tool("web_fetch", {"url": site.url}, "Title: Long"), 3)
    query = {"sql": large_home.prose(size // 20, 0)}
    bench.time(
        "Pages: an MCP call that echoes a twentieth of one", lambda: bench.tool("db__query_db", query, "query"), 5
    )


PARTS = (skills, memory, jobs, sessions, helpers)


@contextmanager
def scratch_gateway():
    # Not under /tmp, which may be in memory, where syncing is free.
    with tempfile.TemporaryDirectory(dir="/var/tmp") as scratch, FakeModel() as model:
        model.responder = lambda request: "pong"
        gateway = Gateway(Home(Path(scratch, "home")), model)
        try:
            yield gateway
        finally:
            if gateway.process:
                gateway.stop()


def main():
    figures = defaultdict(list)
    for part in (part for part in PARTS if part.__name__ in sys.argv[1:] or not sys.argv[1:]):
        for sizes in SIZES:
            with scratch_gateway() as gateway:
                part(Bench(gateway, figures), sizes)
    print("| CPU, ms | Small | A tenth | Large |\n|---|---|---|---|")
    for name, counts in {
        "*Skills*": [sizes.skills for sizes in SIZES],
        "*Notes*": [sizes.notes for sizes in SIZES],
        "*Jobs*": [sizes.jobs for sizes in SIZES],
        "*Sessions*": [sizes.sessions for sizes in SIZES],
        "*Bytes of the longest transcript*": [sizes.transcript_bytes for sizes in SIZES],
        "*Bytes of a page*": PAGE_BYTES,
    }.items():
        print(f"| {name} | {' | '.join(f'{count:,}' for count in counts)} |")
    for name, row in figures.items():
        print(f"| {name} | {' | '.join(f'{ms:.1f}' if ms < 100 else f'{ms:,.0f}' for ms in row)} |")


if __name__ == "__main__":
    main()
