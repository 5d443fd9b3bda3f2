"""What a turn costs in a long transcript and beside many sessions: `python -m tests.benchmarks.long_sessions`."""

import json
import statistics
import tempfile
import time
from pathlib import Path

from tests.sessions.helpers import linked, reply, user, write_session
from tests.support.fake_model import FakeModel
from tests.support.gateway import Gateway, Home

TURNS = 50


def fresh(folder):
    pass


def chat(messages, chars):
    return linked([message for _ in range(messages // 2) for message in (user("u" * chars), reply("a" * chars))])


def compacted(folder):
    entries = chat(50_000, 1800)
    compaction = {"type": "compaction", "id": "c", "parentId": "m49999", "summary": "s", "firstKeptEntryId": "m49990"}
    write_session(folder, [*entries, compaction])


def never_compacted(folder):
    write_session(folder, chat(50_000, 40))


def crowded(folder):
    transcript = write_session(folder, chat(2, 40)).read_bytes()
    rows = {f"agent:main:{n}": {"sessionId": f"s{n}", "updatedAt": n, "model": "swift-1"} for n in range(10_000)}
    for row in rows.values():
        (folder / f"{row['sessionId']}.jsonl").write_bytes(transcript)
    (folder / "sessions.json").write_text(json.dumps(rows))


def timed_turn(gateway):
    began = time.perf_counter()
    gateway.ask("ping")
    return (time.perf_counter() - began) * 1000


def main():
    print(f"{'':16}{'first turn':>12}{'later, p50':>12}{'agent':>10}")
    for arrange in (fresh, compacted, never_compacted, crowded):
        with tempfile.TemporaryDirectory() as scratch, FakeModel() as model:
            model.responder = lambda request: "pong"
            gateway = Gateway(Home(Path(scratch, "home")), model)
            arrange(gateway.home.paths.sessions("main"))
            try:
                gateway.start()
                first, *later = (timed_turn(gateway) for _ in range(TURNS))
                memory = gateway.agent()["memoryBytes"] >> 20
            finally:
                gateway.stop()
            print(f"{arrange.__name__:16}{first:9.0f} ms{statistics.median(later):9.1f} ms{memory:6} MiB")


if __name__ == "__main__":
    main()
