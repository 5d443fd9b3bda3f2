"""Runs a program in an isolated network: `python -m agentproc.shared.network.isolated SOCKET PROGRAM [ARGUMENT...]`.

A relay listens on SOCKET. If that is empty, the program has no network at all. This process stays as its parent.
"""

import contextlib
import os
import select
import signal
import socket
import sys
from typing import NoReturn

from agentproc.shared import kernel
from agentproc.shared.network.namespace import isolate, refuse_network, supply_socket


def main(path: str, *command: str) -> NoReturn:
    if not path:
        refuse_network()
        _become(command)
    relay = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    relay.connect(path)
    _enter_user_namespace()
    isolate(relay)
    kernel.drop_privileges()
    if not (child := os.fork()):
        _become(command)
    os.closerange(0, 2)  # The program's pipes close when it closes them.
    ended = os.pidfd_open(child)
    while ended not in select.select([relay.fileno(), ended], [], [])[0] and supply_socket(relay):
        pass
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    os._exit(status if status >= 0 else 128 - status)


def _enter_user_namespace() -> None:
    """A confined root may not map itself, and appears as `nobody` there, with the same rights."""
    user, group = os.geteuid(), os.getegid()
    kernel.unshare(kernel.NEW_USER_NS)
    with contextlib.suppress(OSError):
        kernel.map_ids(user, group)


def _become(command: tuple[str, ...]) -> NoReturn:
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these.
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execvp(command[0], command)
    except OSError as error:
        sys.exit(f"cannot run {command[0]}: {error.strerror}")


if __name__ == "__main__":
    main(*sys.argv[1:])
