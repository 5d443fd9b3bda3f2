"""Helpers started under a plan. Each test runs its supervisor in a process of its own, since that adopts orphans."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import pytest
import trio

from supervisor.config.confinement.plan import AgentFolders, HostFacts, plan_confinement, plan_helper
from supervisor.config.paths import Paths
from supervisor.config.settings import WorkerLimits
from supervisor.gateway.processes.program import ModuleProgram
from supervisor.gateway.processes.table import ProcessTable
from supervisor.gateway.processes.worker import Worker, WorkerState
from tests.confinement import helper_module
from tests.confinement.helper_module import Shell
from tests.support.gateway import is_gone


def helper_plan(home, enforcer="auto", **folders):
    paths = Paths.find(home.env)
    agents = [AgentFolders("main", str(home.workspace))]
    base = plan_confinement(paths, agents, HostFacts(enforcer=enforcer)).helper
    return plan_helper(base, "speech", **folders)


def supervise(plan, commands, program_path=None):
    """The worker's pid, and the output of each command or else why it is blocked."""

    async def main():
        program = ModuleProgram("unused", Shell("true"), environment={"OWN_KEY": "own-key"}, confinement=plan)
        program.command = [program_path] if program_path else [program.command[0], helper_module.__file__]
        worker = Worker("helper", program, WorkerLimits(), ProcessTable())
        async with trio.open_nursery() as nursery:
            nursery.start_soon(worker.run)
            await worker.settled()
            if worker.state is WorkerState.BLOCKED:
                result = None, worker.reason
            else:
                link = await worker.link()
                result = worker.pid, [await link.call(Shell(command)) for command in commands]
            await worker.stop()
        return result

    return trio.run(main)


def in_own_process(*arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(supervise, *arguments).result()


@pytest.mark.parametrize("enforcer", ["auto", "landlock"])
def test_a_helper_has_only_its_own_secret_and_folders(home, enforcer, monkeypatch):
    monkeypatch.setenv("GATEWAY_KEY", "marker")
    models, login = home.state / "clawherd/models", home.state / "credentials/whatsapp"
    others = [home.config, home.workspace / "MEMORY.md", home.state / "credentials/telegram.json"]
    for path in (*others, models / "weights"):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("marker" if path in others else "weights")
    plan = helper_plan(home, enforcer, writable=[str(login)], readable=[str(models)])
    work = f"cat {models}/weights; echo a > {login}/session; echo b > ~/cache"
    trespass = f"cat {' '.join(map(str, others))}; echo changed > {models}/weights"

    pid, (environment, worked, trespassed) = in_own_process(plan, ["env", work, trespass])

    assert "OWN_KEY=own-key" in environment
    assert "marker" not in environment + trespassed
    assert worked == (models / "weights").read_text() == "weights"
    assert (login / "session").exists()
    assert Path(plan.home, "cache").exists()
    assert is_gone(pid)


def test_a_helper_that_cannot_be_confined_is_blocked_with_the_setting(home):
    _, reason = in_own_process(helper_plan(home, writable=[str(home.state)]), [])
    assert "`clawherd.confinement.helpers: false`" in reason


def test_a_missing_program_is_named(home):
    _, reason = in_own_process(helper_plan(home), [], "no-such-program")
    assert reason.startswith("cannot run no-such-program")
