"""Run as a program, since the setting changes the process for good."""

import subprocess
import sys
import textwrap


def output_of(script):
    done = subprocess.run([sys.executable, "-I", "-c", textwrap.dedent(script)], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.split()


def test_a_heartbeat_gives_back_what_a_thread_has_freed():
    assert output_of("""
        import psutil, trio
        from agentproc.shared.heap import use_one_heap
        from agentproc.shared.worker import answer_ping

        def work():
            pieces = [b"x" * size for size in range(10_000, 14_000)]
            return pieces[-1]  # It pins the top of the heap.

        use_one_heap()
        before = psutil.Process().memory_info().rss
        kept = trio.run(trio.to_thread.run_sync, work)
        print(psutil.Process().memory_info().rss - before > 30 << 20)
        trio.run(answer_ping, None)
        print(psutil.Process().memory_info().rss - before < 10 << 20)
    """) == ["True", "True"]
