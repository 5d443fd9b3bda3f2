"""What the tools cost on the host and in a warm sandbox: `python -m tests.benchmarks.sandbox`.

The contenders of each table take turns, so that a change in the machine's load touches all alike.
"""

import os
import statistics
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path

import trio

from tests.sandbox.bench import SandboxBench
from tests.support.fake_model import FakeModel
from tests.support.gateway import Gateway, Home
from tests.support.rigs import shared_rig

ROUNDS = 100
TEXT = "a line of a small file\n" * 50
SANDBOX = {"mode": "non-main", "workspaceAccess": "rw", "docker": {"image": "rig-base"}}
CONFIG = {"agents": {"defaults": {"sandbox": SANDBOX}}}


async def race(title, contenders, expected):
    seconds = {name: [] for name in contenders}
    for _ in range(ROUNDS):
        for name, contender in contenders.items():
            started = time.perf_counter()
            answer = await contender()
            seconds[name].append(time.perf_counter() - started)
            assert answer == expected, answer
    print(title)
    for name, times in seconds.items():
        print(f"  {name:12} {statistics.median(times) * 1000:7.2f} ms")


async def single_calls(home):
    async with trio.open_nursery() as nursery:
        tools = SandboxBench(home, nursery, CONFIG)
        tools.run.session_key = "agent:main:boxed"
        await tools.begin()
        view = tools.turn.sandbox
        container = home.json("sandbox", "list")["containers"][0]["containerName"]
        (home.workspace / "file").write_text(TEXT)

        async def call(sandbox, tool, **arguments):
            tools.turn.sandbox = sandbox
            return await tools.ok(tool, **arguments)

        async def bare():
            return subprocess.check_output(["docker", "exec", container, "echo", "hi"], text=True).strip()

        def both(tool, **arguments):
            return {"host": partial(call, None, tool, **arguments), "sandbox": partial(call, view, tool, **arguments)}

        await race("One `read`, median", both("read", path="file"), TEXT)
        await race("One `exec`, median", both("exec", command="echo hi") | {"docker exec": bare}, "hi")
        nursery.cancel_scope.cancel()


async def whole_turns(home):
    async def turn(session):
        return gateway.use_tool("read", {"path": "file"}, session=session)

    with FakeModel() as model:
        gateway = Gateway(home, model).start(CONFIG)
        try:
            contenders = {"host": partial(turn, "main"), "sandbox": partial(turn, "boxed")}
            await race("A turn with a `read`, the fake model's time included, median", contenders, TEXT)
        finally:
            gateway.stop()


def main():
    with shared_rig("docker") as engine, tempfile.TemporaryDirectory() as folder:
        os.environ.update(engine)
        home = Home(Path(folder) / "home")
        home.env.update(engine)
        try:
            trio.run(single_calls, home)
            trio.run(whole_turns, home)
        finally:
            home.cli("sandbox", "recreate", "--all", "--force")


if __name__ == "__main__":
    main()
