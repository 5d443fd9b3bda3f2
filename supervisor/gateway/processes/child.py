"""The first steps of a process that a `ModuleProgram` starts."""

import os
import socket

from agentproc.shared.worker import become_worker, die_with_supervisor


def connect(title: str) -> socket.socket:
    """Return the socket to the supervisor. Serve `worker_handlers()` on it, and exit when it closes."""
    become_worker(title)
    die_with_supervisor()
    connection = socket.socket(fileno=os.dup(0))
    with open(os.devnull) as null:
        os.dup2(null.fileno(), 0)
    return connection
