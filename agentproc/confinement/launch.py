"""Becomes a confined helper program. It gets two descriptors: a file that holds a `Launch`, and a socket.

On the socket it says the helper's pid and waits for a go-ahead. The socket then closes as the program starts, or
carries the reason why it cannot.
"""

import os
import signal
import socket
import sys

import msgspec

from agentproc.confinement.enforce import confine, enter_namespaces
from agentproc.protocol.confinement import Launch
from agentproc.protocol.frames import CallFailed
from agentproc.shared.prctl import signal_on_parent_death


def main() -> None:
    with open(int(sys.argv[1]), "rb") as file:
        launch = msgspec.msgpack.decode(file.read(), type=Launch)
    supervisor = socket.socket(fileno=int(sys.argv[2]))
    supervisor.setblocking(True)
    supervisor.set_inheritable(False)
    try:
        in_namespaces = launch.plan is not None and enter_namespaces(launch.plan)
        pid = os.fork()
    except BlockingIOError:
        sys.exit("it cannot start: the limit on processes has been reached")
    if pid:
        supervisor.send(str(pid).encode())
        os._exit(0)
    if not supervisor.recv(1):
        return
    try:
        _become(launch, in_namespaces)
    except CallFailed as error:
        supervisor.send(os.fsencode(str(error)))
    except (OSError, ValueError) as error:
        supervisor.send(os.fsencode(f"cannot run {launch.command[0]}: {error}"))
    supervisor.recv(1)  # An exit before the reason is read would be taken for a crash.


def _become(launch: Launch, in_namespaces: bool) -> None:
    os.setsid()
    environment = launch.environment
    if launch.plan:
        confine(launch.plan, in_namespaces)
        environment = environment | {name: os.environ[name] for name in ("HOME", "TMPDIR")}
    signal_on_parent_death(signal.SIGKILL)
    os.execvpe(launch.command[0], launch.command, environment)


if __name__ == "__main__":
    main()
