"""Stops the system service for the time of a copy. The copier is no longer root, so a small process stays that is."""

import os
import signal
import socket
from contextlib import suppress

from supervisor.base.errors import UserError
from supervisor.cli.service.systemctl import control, unit_status


def stand_by() -> int:
    """As root. Returns the line for `Pause`."""
    ours, theirs = socket.socketpair()
    if os.fork() == 0:
        try:
            ours.close()
            signal.signal(signal.SIGINT, signal.SIG_IGN)
            _pause_on_request(theirs)
        finally:
            os._exit(0)
    theirs.close()
    return ours.detach()


def _pause_on_request(line: socket.socket) -> None:
    if not (line.recv(1) and unit_status()["state"] in ("active", "activating")):
        return
    control("stop")
    with suppress(OSError):  # It starts again however the copier ends.
        line.sendall(b".")
        line.recv(1)
    with suppress(UserError):
        control("start")
        line.sendall(b".")


class Pause:
    """With no line, or a service that is not running, it does nothing. If this process ends, the service resumes."""

    def __init__(self, descriptor: int | None) -> None:
        self._line = None if descriptor is None else socket.socket(fileno=descriptor)
        if self._line:
            self._line.sendall(b".")
            if not self._line.recv(1):
                self._line = None

    def resume(self) -> bool | None:
        """Whether the service started again. None if it was not stopped."""
        if not self._line:
            return None
        self._line.shutdown(socket.SHUT_WR)
        return bool(self._line.recv(1))
