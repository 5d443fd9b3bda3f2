"""Opening the HTTP port, and finding out beforehand whether a config's port and certificate would work."""

import errno
import os
import socket
from contextlib import suppress

from agentproc.protocol.frames import CallFailed
from supervisor.base.errors import UserError
from supervisor.config.problems import Problem
from supervisor.config.settings import Settings
from supervisor.gateway.control.client import NotRunning, call_gateway
from supervisor.gateway.control.requests import CheckAddress
from supervisor.gateway.http.tls import tls_problem
from supervisor.gateway.openclaw_state import why_in_use

_ASK_SECONDS = 5


class CannotListen(UserError):
    """Unlike a `ConfigError` it may pass, as when a network comes up late, so systemd starts the gateway again."""

    def __init__(self, host: str, port: int, error: Exception) -> None:
        number = getattr(error, "errno", None) or 0
        key = "gateway.port" if number in (errno.EADDRINUSE, errno.EACCES) else "gateway.customBindHost"
        cause = os.strerror(number) if number > 0 else "that is not an address of this machine"
        self.problem = Problem(key, f"cannot listen on {host}:{port}: {cause}")
        super().__init__(f"{self.problem.message} (see {key})")


def listen(host: str, port: int) -> socket.socket:
    """Raises `CannotListen`."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=socket.SOMAXCONN)
    except (OSError, TypeError, ValueError) as error:  # The last two are for text that no host name can hold.
        raise CannotListen(host, port, error) from None


def address_problem(host: str, port: int) -> Problem | None:
    """Why this process could not listen there now."""
    try:
        listen(host, port).close()
    except CannotListen as error:
        return error.problem
    return None


def serving_problems(settings: Settings) -> list[Problem]:
    """What would keep a gateway from serving these settings on this machine. It blocks, and changes nothing."""
    return [problem for problem in (_gateway_address_problem(settings), tls_problem(settings)) if problem]


def _gateway_address_problem(settings: Settings) -> Problem | None:
    """A running gateway is asked, since it knows its own port and may have privileges that the caller lacks."""
    host, port = settings.http.host, settings.http.port
    with suppress(CallFailed):  # It runs but cannot say. It will refuse the reload if it must.
        with suppress(NotRunning, OSError):
            return call_gateway(settings.paths, CheckAddress(host, port), timeout=_ASK_SECONDS)
        # An OpenClaw gateway on this state gives up its port before ours starts.
        return address_problem(host, 0 if why_in_use(settings.paths) else port)
    return None
