"""The template is run as a program here, since warming up changes the process for good."""

import subprocess
import sys
import textwrap


def output_of(script):
    done = subprocess.run([sys.executable, "-I", "-c", textwrap.dedent(script)], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.split()


def test_a_rehearsal_is_a_whole_turn_and_leaves_the_process_fit_to_fork():
    assert (
        output_of("""
        import os, signal
        from agentproc.rehearsal import rehearse
        from agentproc.sessions.transcript import Transcript
        from agentproc import warm_up

        def state():
            handlers = [signal.getsignal(number) for number in (signal.SIGCHLD, signal.SIGINT)]
            return len(os.listdir("/proc/self/fd")), os.listdir("/proc/self/task"), handlers, signal.set_wakeup_fd(-1)

        before, code = state(), Transcript.sync.__code__
        rehearse()
        warm_up.warm_up()
        print(state() == before, Transcript.sync.__code__ is not code, Transcript.sync.__code__ == code)
    """)
        == ["True"] * 3
    )


def test_with_nowhere_to_rehearse_the_template_still_starts():
    assert output_of("""
        from agentproc import rehearsal, warm_up

        rehearsal._STAGE = "/proc/absent"
        print(warm_up.warm_up())
    """) == ["None"]


def test_what_trio_was_imported_without_arrives_when_it_is_used():
    assert output_of("""
        import sys
        from agentproc.shared.lean_import import import_trio

        import_trio()
        print(sorted({"ssl", "idna", "ipaddress", "zlib", "tokenize"} & sys.modules.keys()))
        import hashlib, linecache, ssl, trio, trio.testing, urllib.parse

        trio.SSLStream(trio.testing.memory_stream_pair()[0], ssl.create_default_context(), server_hostname="a")
        print(trio._socket._idna.encode("é").decode())
        print(urllib.parse.urlsplit("http://[::1]:80").hostname, bool(linecache.getline(ssl.__file__, 1)))
        print(hashlib.sha256(b"abc").hexdigest()[:8])
    """) == ["[]", "xn--9ca", "::1", "True", "ba7816bf"]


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
