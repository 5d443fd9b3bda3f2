"""The interface behind which a command runs, and its implementation for a container."""

import contextlib
from collections.abc import Awaitable, Callable
from typing import Protocol

import trio

from agentproc.protocol.frames import CallFailed
from agentproc.protocol.link import Link
from agentproc.protocol.sandbox import AwaitSandboxCommand, Launch, RunInSandbox, WriteToSandbox

_KILL_SECONDS = 15

# Gives a command input, and then the end of input if asked to.
Feed = Callable[[bytes, bool], Awaitable[None]]


class Shell(Protocol):
    async def run(self, launch: Launch, on_start: Callable[[Feed], None], on_output: Callable[[bytes], None]) -> int:
        """Return the exit status, 128 + N after signal N. Cancelling kills every process of the command."""


class SandboxShell:
    def __init__(self, link: Link, run_id: str, model_ref: str) -> None:
        self._link = link
        self._run_id = run_id
        self._model_ref = model_ref

    async def run(self, launch: Launch, on_start: Callable[[Feed], None], on_output: Callable[[bytes], None]) -> int:
        async def feed(data: bytes, eof: bool) -> None:
            await self._link.call(WriteToSandbox(launch.id, data, eof))

        request = RunInSandbox(self._run_id, self._model_ref, launch)
        try:
            return await self._link.call(request, lambda data: on_output(data) if data else on_start(feed))
        except trio.Cancelled:
            with trio.move_on_after(_KILL_SECONDS, shield=True), contextlib.suppress(CallFailed):
                await self._link.call(AwaitSandboxCommand(launch.id))
            raise
