import itertools
from types import SimpleNamespace

import pytest
import trio

from agentproc.protocol.frames import CallFailed
from agentproc.protocol.lifecycle import REFUSED
from agentproc.protocol.link import Handlers
from supervisor.config.settings import WorkerLimits
from supervisor.gateway.processes.program import Program
from supervisor.gateway.processes.worker import Worker, WorkerState


class NeverStarts(Program):
    def __init__(self, failure):
        self.handlers = Handlers()
        self.failure = failure
        self.attempts = []

    async def launch(self, connection, log, link):
        self.attempts.append(trio.current_time())
        raise self.failure


async def test_failed_starts_back_off_up_to_a_minute(nursery, autojump_clock):
    program = NeverStarts(OSError("out of processes"))
    worker = Worker("agent main", program, WorkerLimits(), table=None)
    nursery.start_soon(worker.run)
    with pytest.raises(CallFailed, match=r"agent main is not running: .*out of processes"):
        await worker.link()
    await trio.sleep(300)
    pauses = [round(later - earlier, 2) for earlier, later in itertools.pairwise(program.attempts)]
    assert pauses[:4] == [0.05, 0.1, 0.2, 0.4]
    assert pauses[-2:] == [60, 60]
    await worker.stop()
    assert worker.state is WorkerState.STOPPED


async def test_a_refusal_is_not_retried_until_asked(nursery, autojump_clock):
    program = NeverStarts(CallFailed("the workspace is gone", REFUSED))
    worker = Worker("agent main", program, WorkerLimits(), table=None)
    nursery.start_soon(worker.run)
    await trio.sleep(3600)
    assert (worker.state, worker.reason, len(program.attempts)) == (WorkerState.BLOCKED, "the workspace is gone", 1)
    worker.restart()
    await worker.settled()
    assert len(program.attempts) == 2


async def test_a_supervisor_that_stood_still_does_not_blame_its_worker(nursery, mock_clock):
    pings = []

    async def answer(ping):
        await trio.lowlevel.checkpoint()
        pings.append(ping)

    nursery.start_soon(Worker("agent main", None, WorkerLimits(), None)._send_heartbeats, SimpleNamespace(call=answer))
    await trio.testing.wait_all_tasks_blocked()
    mock_clock.jump(3600)
    await trio.testing.wait_all_tasks_blocked()
    assert len(pings) == 1


async def test_an_unforeseen_error_ends_only_that_start(nursery, autojump_clock):
    worker = Worker("agent main", NeverStarts(OverflowError()), WorkerLimits(), table=None)
    nursery.start_soon(worker.run)
    with pytest.raises(CallFailed, match="OverflowError"):
        await worker.link()
    await worker.stop()


async def test_a_restart_that_comes_after_the_stop_leaves_nobody_waiting(nursery, autojump_clock):
    worker = Worker("agent main", NeverStarts(OSError()), WorkerLimits(), table=None)
    nursery.start_soon(worker.run)
    await worker.stop()
    worker.restart()
    assert worker.state is WorkerState.STOPPED
