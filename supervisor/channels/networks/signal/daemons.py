"""JSON-RPC to a signal-cli that we start."""

import asyncio
import itertools
import json
import os
from collections import deque
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any, Protocol

from supervisor.channels.errors import AccountFailed, NetworkError, OutcomeUnknown, TryLater
from supervisor.channels.networks.signal.errors import is_unlinked, unlinked

Json = dict[str, Any]
OnEvent = Callable[[Json], None]

_LONGEST_LINE = 140 << 20  # a file comes as one line of base64, and Signal allows 100 MiB
_STOP_SECONDS = 2


class Daemon(Protocol):
    async def call(self, method: str, params: Json) -> Json:
        """The whole response, with its `result` or its `error`."""

    async def listen(self) -> None:
        """Report events for as long as it runs."""


class OwnDaemon:
    """It is reached through its standard input and output, so no other process has a way to it."""

    def __init__(self, process: asyncio.subprocess.Process, on_event: OnEvent) -> None:
        self._process = process
        self._on_event = on_event
        self._numbers = itertools.count(1)
        self._answers: dict[int, asyncio.Future[Json]] = {}
        self._stderr_lines: deque[str] = deque(maxlen=5)
        # A task of its own, so that what it writes while it stops is still read.
        self._reading = asyncio.create_task(self._read())

    @classmethod
    @asynccontextmanager
    async def started(cls, command: list[str], on_event: OnEvent) -> AsyncIterator["OwnDaemon"]:
        pipe, environment = asyncio.subprocess.PIPE, {**os.environ, "LC_ALL": "C.UTF-8"}
        try:
            process = await asyncio.create_subprocess_exec(
                *command, stdin=pipe, stdout=pipe, stderr=pipe, env=environment, limit=_LONGEST_LINE
            )
        except OSError as error:
            raise AccountFailed(f"{command[0]} cannot be run ({error.strerror}); install it, or set cliPath") from None
        daemon = cls(process, on_event)
        try:
            yield daemon
        finally:
            await daemon._stop()

    @property
    def last_output(self) -> str:
        return self._stderr_lines[-1] if self._stderr_lines else "it said nothing"

    async def call(self, method: str, params: Json) -> Json:
        assert self._process.stdin
        if self._reading.done():
            raise self._ending(TryLater)
        number = next(self._numbers)
        self._answers[number] = answer = asyncio.Future[Json]()
        self._process.stdin.write(encoded_call(number, method, params) + b"\n")
        try:
            await asyncio.wait(list[asyncio.Future[Any]]([answer, self._reading]), return_when=asyncio.FIRST_COMPLETED)
        finally:
            del self._answers[number]
        if not answer.done():
            raise self._ending(OutcomeUnknown)
        return answer.result()

    async def listen(self) -> None:
        await asyncio.shield(self._reading)
        raise self._ending(TryLater)

    def _ending(self, kind: type[NetworkError]) -> NetworkError:
        said = next(filter(is_unlinked, self._stderr_lines), None)
        return unlinked(said) if said else kind(f"signal-cli stopped: {self.last_output}")

    async def _read(self) -> None:
        await asyncio.gather(self._read_output(), self._read_stderr())

    async def _read_output(self) -> None:
        assert self._process.stdout
        async for line in self._process.stdout:
            # The Java runtime writes its own warnings here, and a kill leaves half a line.
            if not (line.startswith(b"{") and line.endswith(b"\n")):
                continue
            frame = json.loads(line)
            if frame.get("method") == "receive":
                self._on_event(frame["params"])
            elif answer := self._answers.get(frame.get("id")):
                answer.set_result(frame)

    async def _read_stderr(self) -> None:
        assert self._process.stderr
        async for line in self._process.stderr:
            if line.strip() and not line.startswith(b"\t"):
                self._stderr_lines.append(line.decode(errors="replace").strip()[:300])

    async def _stop(self) -> None:
        with suppress(ProcessLookupError):
            self._process.terminate()
            await asyncio.wait([self._reading], timeout=_STOP_SECONDS)
            self._process.kill()
        self._reading.cancel()
        # The process must be collected before the loop closes, which under `channels add` is at once.
        collected = asyncio.wait_for(self._process.wait(), _STOP_SECONDS)
        await asyncio.gather(self._reading, collected, return_exceptions=True)


def encoded_call(number: int, method: str, params: Json) -> bytes:
    return json.dumps({"jsonrpc": "2.0", "id": number, "method": method, "params": params}).encode()
