"""One agent's p95 while another's command spins, leaks or prints. The goal is at most 2x, given a free core.

Run as `python -m tests.benchmarks.neighbours [--seconds N]`.
"""

import argparse
import statistics
import sys
import time
from concurrent.futures import ThreadPoolExecutor

from tests.benchmarks.contenders import Clawherd
from tests.benchmarks.measure import TURNS_A_SESSION, Client, running

GOAL = 2
CAP_MB = 512
_LEAK = "import time; kept = [(b'x' * 2**22, time.sleep(0.02)) for _ in range(256)]"
# Each is run again and again, and is to end as its second part says.
NUISANCES = {
    "spins": ("timeout 2 sh -c 'while :; do :; done'; cat note0.txt", "pong"),
    "leaks": (f'{sys.executable} -c "{_LEAK}"', "over its cap"),
    "prints 200 MB": ("yes 'a line of output' | head -c 200000000; cat note0.txt", "pong"),
}


class Capped(Clawherd):
    def config(self, home, agents):
        return super().config(home, agents) | {"clawherd": {"agents": {"a0": {"memoryMb": CAP_MB}}}}


def p95_ms(gateway, name, go_on):
    client, times = Client(), []
    while go_on() or len(times) < 20:
        times.append(gateway.turn(client, f"{name}-{len(times) // TURNS_A_SESSION}", agent=1))
    return 1000 * statistics.quantiles(times, n=20)[-1]


def misbehave(gateway, command, ending, until):
    client = Client()
    while time.monotonic() < until:
        answer = client.post(gateway.contender.request(0, f"{time.monotonic()}", f"bench:run {command.encode().hex()}"))
        assert ending in str(answer), answer


def slowdown(gateway, name, seconds):
    until = time.monotonic() + seconds
    usual = p95_ms(gateway, f"before it {name}", lambda: time.monotonic() < until)
    with ThreadPoolExecutor(1) as pool:
        nuisance = pool.submit(misbehave, gateway, *NUISANCES[name], time.monotonic() + seconds)
        disturbed = p95_ms(gateway, name, lambda: not nuisance.done())
        nuisance.result()
    print(f"| {name} | {usual:.1f} ms | {disturbed:.1f} ms | {disturbed / usual:.2f}x |", flush=True)
    return disturbed / usual


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--seconds", type=float, default=10, help="for each figure")
    seconds = parser.parse_args().seconds
    print("| The other agent | p95 before | p95 meanwhile | Ratio |\n|---|---|---|---|")
    with running(Capped(), 2) as gateway:
        return max([slowdown(gateway, name, seconds) for name in NUISANCES]) > GOAL


if __name__ == "__main__":
    sys.exit(main())
