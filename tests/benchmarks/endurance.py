"""Memory, descriptors and processes over 100,000 turns, in lasting sessions and then in a session each.

Run as `python -m tests.benchmarks.endurance [--turns N]`.
"""

import argparse
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from tests.benchmarks.contenders import Clawherd
from tests.benchmarks.measure import Client, running

CLIENTS = 4
STAGES = 10
WARM_STAGES = 2  # in which caches and pools fill
TURNS_BETWEEN_RESETS = 100
ALLOWED_GROWTH = 1.1
_KINDS = ("chat",) * 17 + ("read", "read", "exec")
_QUIET_SECONDS = 11  # Freed memory is given back at a heartbeat.


class Sample(NamedTuple):
    mib: float
    descriptors: int
    processes: int
    cpu_seconds: float


def drive(gateway, session, numbers):
    """A lasting session is reset now and then, as it would be each day: its context is rightly kept in memory."""
    client = Client()
    for number in numbers:
        if session and number % TURNS_BETWEEN_RESETS == 0:
            assert "choices" in client.post(gateway.contender.request(0, session, "/new"))
        gateway.turn(client, session, _KINDS[number % len(_KINDS)])


def sample(gateway):
    time.sleep(_QUIET_SECONDS)
    tree = gateway.tree()
    memory = sum(process.memory_full_info().pss for process in tree)
    cpu = sum(sum(process.cpu_times()[:2]) for process in tree)
    return Sample(memory / 2**20, sum(process.num_fds() for process in tree), len(tree), cpu)


def stays_flat(title, sessions, turns):
    print(f"\n{title}\n\n| Turns | PSS | Descriptors | Processes | CPU a turn |\n|---|---|---|---|---|")
    share = turns // STAGES // CLIENTS
    with running(Clawherd(), 1) as gateway, ThreadPoolExecutor(CLIENTS) as pool:
        samples = [sample(gateway)]
        for stage in range(STAGES):
            numbers = range(stage * share, (stage + 1) * share)
            for client in [pool.submit(drive, gateway, session, numbers) for session in sessions]:
                client.result()
            now = sample(gateway)
            cpu_ms = 1000 * (now.cpu_seconds - samples[-1].cpu_seconds) / (share * CLIENTS)
            held = f"{now.mib:.1f} MiB | {now.descriptors} | {now.processes}"
            print(f"| {numbers.stop * CLIENTS:,} | {held} | {cpu_ms:.1f} ms |", flush=True)
            samples.append(now)
    warm = samples[WARM_STAGES]
    # The pool holds up to one connection to the model for each client.
    flat = now.mib <= warm.mib * ALLOWED_GROWTH and now.descriptors <= warm.descriptors + CLIENTS
    return flat and now.processes <= warm.processes


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--turns", type=int, default=100_000, help="of each kind")
    turns = parser.parse_args().turns
    lasting = stays_flat("In lasting sessions", [f"client{number}" for number in range(CLIENTS)], turns)
    single = stays_flat("In a session each", [None] * CLIENTS, turns)
    print("\nflat" if lasting and single else "\nNOT flat")
    return not (lasting and single)


if __name__ == "__main__":
    sys.exit(main())
