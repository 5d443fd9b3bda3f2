import itertools

import pytest
import trio

from agentproc.protocol.frames import CallFailed
from agentproc.protocol.lifecycle import REFUSED
from agentproc.protocol.link import Handlers
from supervisor.config.settings import WorkerLimits
from supervisor.processes.program import Program
from supervisor.processes.worker import State, Worker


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
    assert worker.state is State.STOPPED


async def test_a_refusal_is_not_retried_until_asked(nursery, autojump_clock):
    program = NeverStarts(CallFailed("the workspace is gone", REFUSED))
    worker = Worker("agent main", program, WorkerLimits(), table=None)
    nursery.start_soon(worker.run)
    await trio.sleep(3600)
    assert (worker.state, worker.reason, len(program.attempts)) == (State.BLOCKED, "the workspace is gone", 1)
    worker.restart()
    await worker.settled()
    assert len(program.attempts) == 2
