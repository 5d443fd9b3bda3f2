"""The process that agents are forked from, so that they start in milliseconds and share its memory.

It has a clean environment, and never reads what the supervisor says to an agent. For each agent it is
handed two descriptors, the agent's socket and its log, on its standard input.
"""

import gc
import os
import signal
import socket
import traceback
import warnings

from agentproc.shared.lean_import import import_msgspec, import_trio


def main() -> None:
    gc.disable()  # A collection would leave holes in the shared pages, which each agent would then fill and so copy.
    import_msgspec()
    import_trio()
    from agentproc.protocol.frames import LinkClosed
    from agentproc.shared.heap import return_freed_memory, use_one_heap
    from agentproc.shared.worker import become_worker
    from agentproc.spawn import fork_agent
    from agentproc.warm_up import warm_up

    become_worker("template")
    # It has one thread. Python miscounts them when a process's name has a space: it reads the niceness instead.
    warnings.filterwarnings("ignore", ".* is multi-threaded", DeprecationWarning)
    use_one_heap()
    warm_up()
    gc.freeze()
    return_freed_memory()
    # Under `nohup` or `&` these arrive ignored, and every command would inherit that.
    for inherited in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT):
        signal.signal(inherited, signal.SIG_DFL)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    supervisor = socket.socket(fileno=0)
    while descriptors := socket.recv_fds(supervisor, 1, 2)[1]:
        if os.fork() == 0:
            try:
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                supervisor.detach()
                fork_agent(*descriptors)
            except (ConnectionError, LinkClosed):
                pass  # The supervisor no longer wants it.
            except BaseException:
                traceback.print_exc()
            finally:
                os._exit(1)
        for descriptor in descriptors:
            os.close(descriptor)
    os._exit(0)


if __name__ == "__main__":
    main()
