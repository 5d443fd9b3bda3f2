"""What a worker runs."""

import socket
import subprocess
import sys
from collections.abc import Mapping, Sequence
from typing import Any

from agentproc.protocol.frames import CallFailed, Request
from agentproc.protocol.lifecycle import REFUSED, Ping
from agentproc.protocol.link import Handlers, Link
from agentproc.protocol.version import VERSION
from supervisor.processes.environment import clean_environment


class Program:
    """The part of starting a process that differs from one kind of worker to the next."""

    handlers: Handlers
    # From launch to the end of the greeting.
    start_seconds: float = 60

    async def launch(self, connection: socket.socket, log: int, link: Link) -> int:
        """Start the process with its end of the socket and its log, and return its pid. It must be our child."""
        raise NotImplementedError

    async def greet(self, link: Link) -> None:
        """Return once it is ready. `CallFailed` of the kind `REFUSED` blocks it; any other is retried."""
        raise NotImplementedError


class ModuleProgram(Program):
    """`python -m module`, with its socket on standard input. The module's `main` calls `child.connect`.

    `greeting` is the first call that it gets: the way to hand it its settings and its one secret.
    """

    def __init__(
        self,
        module: str,
        greeting: Request[Any, Any],
        handlers: Handlers | None = None,
        environment: Mapping[str, str] | None = None,
    ) -> None:
        self.command: Sequence[str] = [sys.executable, "-I", "-X", "utf8", "-m", module]
        self.greeting = greeting
        self.handlers = handlers or Handlers()
        self._environment = clean_environment() | dict(environment or {})
        self._process: subprocess.Popen[bytes] | None = None

    async def launch(self, connection: socket.socket, log: int, link: Link) -> int:
        # Kept, because a `Popen` that is dropped reaps its child behind our back. Started on the main thread, because
        # the kernel's parent-death signal follows the thread that forked.
        self._process = subprocess.Popen(
            self.command,
            stdin=connection.fileno(),
            stdout=log,
            stderr=log,
            cwd="/",
            env=self._environment,
            start_new_session=True,
        )
        return self._process.pid

    async def greet(self, link: Link) -> None:
        if (version := await link.call(Ping())) != VERSION:
            raise CallFailed(f"clawherd {version} is installed but the gateway is {VERSION}; restart it", REFUSED)
        await link.call(self.greeting)
