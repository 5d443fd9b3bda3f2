"""The interface behind which a command runs, and its implementation for a container."""

import contextlib
import re
from collections.abc import Awaitable, Callable
from typing import Protocol

import trio

from agentproc.protocol.frames import CallFailed
from agentproc.protocol.link import Link
from agentproc.protocol.sandbox import AwaitSandboxCommand, CommandLaunch, RunInSandbox, WriteToSandbox

_KILL_SECONDS = 25
_OFFLINE = re.compile(r"Network is unreachable|Could not resolve host|Temporary failure (in name resolution|resolving)")

# Gives a command input, and then the end of input if asked to.
Feed = Callable[[bytes, bool], Awaitable[None]]


class Shell(Protocol):
    def explain(self, launch: CommandLaunch, output: str) -> str | None:
        """The setting behind a failed command's complaint, if there is one."""

    def take_refusals(self) -> list[str]:
        """Why connections of its command were refused, since this was last asked."""

    async def run(
        self, launch: CommandLaunch, on_start: Callable[[Feed], None], on_output: Callable[[bytes], None]
    ) -> int:
        """Return the exit status, 128 + N after signal N. Cancelling kills every process of the command."""


class SandboxShell:
    """A `Shell` that has the supervisor run each command in the run's container."""

    def __init__(self, link: Link, run_id: str, model_ref: str) -> None:
        self._link = link
        self._run_id = run_id
        self._model_ref = model_ref

    def explain(self, launch: CommandLaunch, output: str) -> str | None:
        if "Read-only file system" in output:
            return (
                "In the sandbox only /tmp and the writable folders can be changed "
                "(sandbox.workspaceAccess, sandbox.docker.binds, sandbox.docker.readOnlyRoot)."
            )
        if _OFFLINE.search(output):
            return "A sandbox has no network unless the owner sets sandbox.docker.network."
        return None

    def take_refusals(self) -> list[str]:
        return []

    async def run(
        self, launch: CommandLaunch, on_start: Callable[[Feed], None], on_output: Callable[[bytes], None]
    ) -> int:
        async def feed(data: bytes, eof: bool) -> None:
            await self._link.call(WriteToSandbox(launch.id, data, eof))

        request = RunInSandbox(self._run_id, self._model_ref, launch)
        try:
            return await self._link.call(request, lambda data: on_output(data) if data else on_start(feed))
        except trio.Cancelled:
            with trio.move_on_after(_KILL_SECONDS, shield=True), contextlib.suppress(CallFailed):
                await self._link.call(AwaitSandboxCommand(launch.id))
            raise
