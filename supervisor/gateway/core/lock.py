"""One gateway for each state directory, be it ours or OpenClaw's."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from supervisor.base.errors import UserError
from supervisor.config.paths import Paths
from supervisor.gateway.openclaw_state import why_in_use


class AlreadyRunning(UserError):
    pass


@contextmanager
def hold_state(paths: Paths) -> Iterator[None]:
    """The kernel holds the lock, so it ends with the process however that ends."""
    if reason := why_in_use(paths):
        raise UserError(reason)
    paths.state.mkdir(mode=0o700, parents=True, exist_ok=True)
    paths.own.mkdir(mode=0o700, exist_ok=True)
    with open(os.open(paths.own / "gateway.lock", os.O_RDWR | os.O_CREAT, 0o600), "r+") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise AlreadyRunning(f"a gateway is already running on {paths.state} (pid {lock.read() or '?'})") from None
        with suppress(OSError):  # The pid is only for that message, so a full disk need not stop the start.
            lock.truncate()
            os.write(lock.fileno(), str(os.getpid()).encode())
        yield
