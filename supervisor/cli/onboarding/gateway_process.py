"""A gateway for as long as one command needs it."""

import errno
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from typing import IO

from agentproc.shared.prctl import signal_on_parent_death
from supervisor.base.errors import UserError
from supervisor.config.paths import Paths
from supervisor.config.settings import HttpSettings, Settings
from supervisor.gateway.control.client import is_running

_POLL_SECONDS = 0.02
_START_SECONDS = 120
# How long a gateway that took the lock ahead of ours may need to start listening.
_RIVAL_SECONDS = 2


@contextmanager
def gateway_running(settings: Settings, say: Callable[[str], None]) -> Iterator[bool]:
    """Yields whether the gateway is our own. That one ends with the block, or with us however we end."""
    if is_running(settings.paths):
        yield False
        return
    flags = []
    if _is_taken(settings.http):
        say(f"Port {settings.http.port} is in use, so the HTTP API takes a free one; `clawherd status` shows which.")
        flags = ["--port", "0"]
    with own_gateway(settings.paths, flags) as is_ours:
        yield is_ours


@contextmanager
def own_gateway(paths: Paths, flags: list[str], environ: Mapping[str, str] | None = None) -> Iterator[bool]:
    """Start one for the block, in an environment that leads to `paths`. Yields False if a rival was quicker."""
    with tempfile.TemporaryFile() as errors:
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "supervisor", "gateway", *flags],
            env=environ,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=errors,
            start_new_session=True,  # Ctrl-C is for the chat
            preexec_fn=partial(signal_on_parent_death, signal.SIGTERM),
        )
        try:
            _wait_until_listening(process, paths, errors)
            yield process.poll() is None
        finally:
            _stop(process)


def _is_taken(http: HttpSettings) -> bool:
    family = socket.AF_INET6 if ":" in http.host else socket.AF_INET
    try:
        socket.create_server((http.host, http.port), family=family).close()
    except OSError as error:
        return error.errno == errno.EADDRINUSE
    return False


def _wait_until_listening(process: subprocess.Popen[bytes], paths: Paths, errors: IO[bytes]) -> None:
    deadline = time.monotonic() + _START_SECONDS
    while not is_running(paths):
        if process.poll() is not None:
            deadline = min(deadline, time.monotonic() + _RIVAL_SECONDS)
        if time.monotonic() > deadline:
            errors.seek(0)
            cause = errors.read().decode(errors="replace").rpartition("clawherd: ")[2].strip()
            failure = UserError(cause or "the gateway did not start; run `clawherd gateway` to see why")
            failure.exit_status = max(process.returncode or 0, 1)
            raise failure
        time.sleep(_POLL_SECONDS)


def _stop(process: subprocess.Popen[bytes]) -> None:
    """The gateway lets running turns finish, unless it is told a second time."""
    while process.poll() is None:
        process.terminate()
        with suppress(KeyboardInterrupt):
            process.wait()
