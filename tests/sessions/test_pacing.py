import threading
import time

import trio

from agentproc.sessions.pacing import DiskTask


async def test_work_goes_to_a_thread_only_after_a_slow_go(monkeypatch):
    clock, in_thread, loop = [0.0], [], threading.get_ident()
    monkeypatch.setattr(time, "monotonic", lambda: clock[0])

    def work(seconds):
        clock[0] += seconds
        in_thread.append(threading.get_ident() != loop)

    task = DiskTask()
    for seconds in (0.001, 0.05, 0.05, 0.001, 0.001):
        await task.do(lambda seconds=seconds: work(seconds))
    assert in_thread == [False, False, True, True, False]


async def test_a_cancelled_turn_gets_no_further():
    with trio.CancelScope() as scope:
        scope.cancel()
        await DiskTask().do(lambda: None)
    assert scope.cancelled_caught
