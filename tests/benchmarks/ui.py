"""Each Control UI page in Chromium, and a long answer through each interface: `python -m tests.benchmarks.ui`."""

import argparse
import subprocess
import tempfile
import time
from contextlib import closing, contextmanager
from pathlib import Path

import psutil
from playwright.sync_api import sync_playwright

from tests.benchmarks import large_home
from tests.support.chromium import require_chromium
from tests.support.fake_model import FakeModel, Reply
from tests.support.gateway import CLAWHERD, Gateway, Home, eventually
from tests.support.terminal import at_terminal
from tests.ui.conftest import OFF_THE_NETWORK
from tests.ui.visitor import Visitor, send

# Each page, and what is on it once it is whole.
PAGES = {
    "chat?session=main": ".entry.assistant >> nth=-1",
    "overview": "section[data-id=main]",
    "approvals": ".empty",
    "why": ".stack .card",
    "schedule": "section[data-id]",
    "files?folder=memory": "text=note-0.md",
    "config": "textarea",
    "logs": ".line",
}
DELTAS = (2000, 20_000)
PACE_SECONDS = 0.0002  # An answer that came all at once would be drawn only once.
END = "THE-END"


def paragraphs(number):
    return {0: "\n\n", 20: " **bold**", 40: " `code`"}.get(number % 60, " word")


def one_line(_number):
    return " word"


class Meter:
    """Wall time, and the CPU time of the gateway's processes and of all other processes that we have started."""

    def __init__(self, gateway):
        self._gateway = psutil.Process(gateway.process.pid)

    @contextmanager
    def measuring(self, row):
        before = self._read()
        yield
        row.append(" / ".join(f"{1000 * (now - then):,.0f}" for now, then in zip(self._read(), before, strict=True)))

    def _read(self):
        gateway = _cpu_seconds([self._gateway, *self._gateway.children(recursive=True)])
        everyone = _cpu_seconds(psutil.Process().children(recursive=True)) + sum(psutil.Process().cpu_times()[2:4])
        return time.perf_counter(), gateway, everyone - gateway


def _cpu_seconds(processes):
    return sum(sum((process.as_dict(["cpu_times"])["cpu_times"] or ())[:4]) for process in processes)


@contextmanager
def running(sizes):
    with tempfile.TemporaryDirectory(dir="/var/tmp") as scratch, FakeModel() as model:
        gateway = Gateway(large_home.build(Home(Path(scratch, "home")), model, sizes), model)
        try:
            gateway.start()
            eventually(lambda: all(agent["state"] == "running" for agent in gateway.status()["agents"]))
            yield gateway
        finally:
            gateway.stop()


def time_pages(browser, gateway, rows):
    with closing(Visitor(browser, gateway)) as visitor:
        page = visitor.open("chat?session=empty")
        page.locator(".empty").wait_for()
        for place, whole in PAGES.items():
            with Meter(gateway).measuring(rows.setdefault(place.partition("?")[0], [])):
                page.evaluate("place => location.hash = `#/${place}`", place)
                page.locator(f".page.{place.partition('?')[0]}").locator(whole).first.wait_for()
                page.evaluate("new Promise(painted => requestAnimationFrame(() => setTimeout(painted)))")


def in_browser(browser, gateway, session, measuring):
    with closing(Visitor(browser, gateway)) as visitor:
        page = visitor.open(f"chat?session={session}")
        page.get_by_text(f"{session} session").wait_for()
        with measuring:
            send(page, "go on")
            page.locator(".entry.assistant:not(.running)").wait_for()
        assert END in page.locator(".entry.assistant").text_content()


def in_terminal(_browser, gateway, session, measuring):
    with at_terminal(gateway.home, "tui", "--session", session) as terminal:
        terminal.expect_exact("Ctrl-D leaves")
        with measuring:
            terminal.send("go on\r")
            terminal.expect_exact(END, searchwindowsize=4000)


def in_script(_browser, gateway, session, measuring):
    with measuring:
        command = [CLAWHERD, "agent", "--session", session, "-m", "go on"]
        assert END.encode() in subprocess.check_output(command, env=gateway.home.env)


def time_streams(browser, gateway, rows):
    for name, interface in {"Control UI": in_browser, "`tui`": in_terminal, "`agent`": in_script}.items():
        for shape in (paragraphs, one_line):
            row = rows[f"{name}, {shape.__name__.replace('_', ' ')}"] = []
            for count in DELTAS:
                gateway.model.script(Reply([*map(shape, range(1, count)), f" {END}"], pace=PACE_SECONDS))
                interface(browser, gateway, f"stream-{len(rows)}-{count}", Meter(gateway).measuring(row))


def print_table(headings, rows):
    print(f"| {' | '.join(headings)} |\n|{'---|' * len(headings)}")
    print(*(f"| {name} | {' | '.join(cells)} |" for name, cells in rows.items()), "", sep="\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=("pages", "streams"))
    only, pages, streams = parser.parse_args().only, {}, {}
    print("Milliseconds: wall time / the gateway's CPU / the client's CPU.\n")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=require_chromium(), args=OFF_THE_NETWORK)
        if only != "streams":
            for sizes in (large_home.SMALL, large_home.LARGE):
                with running(sizes) as gateway:
                    time_pages(browser, gateway, pages)
            print_table(("Page", "Small home", "Large home"), pages)
        if only != "pages":
            with running(large_home.SMALL) as gateway:
                time_streams(browser, gateway, streams)
            print_table(
                ("An answer", *(f"{n:,} deltas" for n in DELTAS)),
                streams,
            )


if __name__ == "__main__":
    main()
