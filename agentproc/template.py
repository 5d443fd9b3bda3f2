"""The process that agents are forked from, so that they start in milliseconds and share its memory.

It has a clean environment, and never reads what the supervisor says to an agent. For each agent it is
handed two descriptors, the agent's socket and its log, on its standard input.

It stays alive after the first forks: closing it would save a few MiB, but an agent restarted later would share nothing
with the others, and take about three times the memory.
"""

import gc
import os
import signal
import socket
import traceback
import warnings

from agentproc.confinement import enforce
from agentproc.protocol.frames import LinkClosed, Request, answer_types, decoder_for
from agentproc.protocol.lifecycle import AgentSpec
from agentproc.shared.heap import return_freed_memory, use_one_heap
from agentproc.shared.worker import become_worker
from agentproc.spawn import fork_agent


def main() -> None:
    gc.disable()  # A collection would leave holes in the shared pages, which each agent would then fill and so copy.
    become_worker("template")
    # It has one thread. Python miscounts them when a process's name has a space: it reads the niceness instead.
    warnings.filterwarnings("ignore", ".* is multi-threaded", DeprecationWarning)
    use_one_heap()
    _build_decoders()
    enforce.prepare()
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


def _build_decoders() -> None:
    """Built here they are shared, and no agent builds its own."""
    decoder_for(AgentSpec)
    for request_type in Request.__subclasses__():
        for message_type in (request_type, *answer_types(request_type)):
            decoder_for(message_type)


if __name__ == "__main__":
    main()
