"""What a chat turn costs, through a local Bot API server and a model that takes no time.

Run as `python -m tests.benchmarks.chat`.
"""

import statistics
import tempfile
import time
from pathlib import Path

import psutil

from tests.channels.chats import Chats
from tests.channels.drivers.telegram import TelegramDriver
from tests.support.fake_model import FakeModel
from tests.support.gateway import Gateway, Home

WARM_UP = 10
TURNS = 100


def turn(chats):
    before, began = len(chats.network.api.sent), time.perf_counter()
    chats.say("alice", "hello")
    while len(chats.network.api.sent) == before:
        time.sleep(0.0005)
    return time.perf_counter() - began


def measure(chats):
    rows = {"supervisor": chats.gateway.status()["gateway"], "agent": chats.gateway.agent(), "worker": chats.status()}

    def cpu():
        return {name: sum(psutil.Process(row["pid"]).cpu_times()[:2]) for name, row in rows.items()}

    for _ in range(WARM_UP):
        turn(chats)
    before = cpu()
    print(f"message to answer, p50: {1000 * statistics.median(turn(chats) for _ in range(TURNS)):.1f} ms")
    for name, seconds in cpu().items():
        memory = psutil.Process(rows[name]["pid"]).memory_full_info().pss
        print(f"{name}: {1000 * (seconds - before[name]) / TURNS:.1f} ms of CPU a turn, {memory / 2**20:.0f} MiB PSS")


def main():
    with tempfile.TemporaryDirectory() as folder, FakeModel() as model:
        gateway, network = Gateway(Home(Path(folder, "home")), model), TelegramDriver()
        try:
            measure(Chats(gateway, "telegram", network).start())
        finally:
            gateway.stop()
            network.close()


if __name__ == "__main__":
    main()
