"""One command in a container: its streams, its exit status, and killing it."""

import contextlib
import secrets
from collections.abc import Awaitable, Callable
from functools import cache
from importlib.resources import files
from typing import TypeVar

import trio

from agentproc.protocol.frames import CallFailed
from agentproc.protocol.sandbox import COMMAND_MARK, END_OF_INPUT, TERMINAL_SIZE, CommandLaunch
from agentproc.shared.threads import run_in_thread
from supervisor.features.sandbox.engine import Engine

# Its processes are not marked or killed: they stay when a container is adopted, and go with one that failed.
SETUP_ID = "setup"
_HEADER_BYTES = 8
_STATUS_DIGITS = 3
_START_SECONDS = 60
_KILL_SECONDS = 10

ResultT = TypeVar("ResultT")


async def in_thread(function: Callable[..., ResultT], *args: object) -> ResultT:
    return await run_in_thread(function, *args, abandon_on_cancel=True)


@cache
def _script(name: str) -> list[str]:
    return ["/bin/sh", "-c", files("supervisor.features.sandbox").joinpath(name).read_text(), "sandbox"]


def kill_marked(engine: Engine, container: str, launch_id: str = "", leader: str = "none") -> bool:
    """Blocks. With no `launch_id` it kills what every command has left. False if something survived."""
    return "dead" in engine.output_of(container, [*_script("kill.sh"), leader, f"{COMMAND_MARK}={launch_id}"])


def detached_processes(engine: Engine, container: str, launch_ids: list[str]) -> list[str]:
    """Blocks. The name and pid of each process that these commands have left."""
    marks = [f"{COMMAND_MARK}={launch_id}" for launch_id in launch_ids]
    return [line[:80] for line in engine.output_of(container, [*_script("detached.sh"), *marks]).splitlines()]


class ContainerCommand:
    def __init__(self, engine: Engine, launch: CommandLaunch) -> None:
        self._engine = engine
        self._launch = launch
        self._stream: trio.SocketStream | None = None
        self._frames = bytearray()
        self._leader = "none"
        self._status_mark = f"\x01{secrets.token_hex(8)}".encode()
        self.ended = trio.Event()

    async def run(self, container: str, emit: Callable[[bytes], Awaitable[None]]) -> int:
        """Emits an empty item once it has started, then its output. Cancelling kills it."""
        try:
            exec_id, early = await self._start(container)
            await emit(b"")
            status = await self._relay(early, emit)
            return await self._engine_status(exec_id) if status is None else status
        except trio.Cancelled:
            if self._stream and self._launch.id != SETUP_ID:
                await self._kill(container)
            raise
        finally:
            if self._stream:
                self._stream.socket.close()

    async def write(self, data: bytes, eof: bool) -> None:
        try:
            if not self._stream:
                raise trio.ClosedResourceError
            await self._stream.send_all(data + END_OF_INPUT * (eof and self._launch.pty))
            if eof and not self._launch.pty:
                await self._stream.send_eof()
        except (trio.BrokenResourceError, trio.ClosedResourceError, trio.BusyResourceError):
            raise CallFailed("The command's input is closed") from None

    async def _start(self, container: str) -> tuple[str, bytes]:
        launch = self._launch
        argv = [*_script("run.sh"), launch.command, launch.workdir, ":".join(launch.path_prepend)]
        argv += ["terminal" if launch.pty else "input" if launch.takes_input else "none"]
        argv += ["rows {} cols {}".format(*TERMINAL_SIZE), self._status_mark.decode()]
        env = launch.env | ({} if launch.id == SETUP_ID else {COMMAND_MARK: launch.id})
        exec_id, connection = await in_thread(self._engine.execute, container, argv, env, launch.pty)
        self._stream = trio.SocketStream(trio.socket.from_stdlib_socket(connection))
        with contextlib.suppress(CallFailed):
            await self.write(b"\n", eof=False)
        said = b""
        with trio.move_on_after(_START_SECONDS):
            while b"\n" not in said.lstrip() and (data := await self._receive()):
                said += data
        first, _, rest = said.lstrip().partition(b"\n")
        if not first.strip().isdigit():
            reason = first.decode(errors="replace").strip() or "its image needs /bin/sh, and room under pidsLimit"
            raise CallFailed(f"The command did not start in the sandbox: {reason}")
        self._leader = first.strip().decode()
        return exec_id, rest

    async def _relay(self, data: bytes, emit: Callable[[bytes], Awaitable[None]]) -> int | None:
        """Pass output on until the exit status appears in it, or it ends without one."""
        mark = self._status_mark
        while True:
            output, found, status = data.partition(mark)
            if not found and (cut := data.rfind(mark[:1], -len(mark))) >= 0 and mark.startswith(data[cut:]):
                output = data[:cut]
            if output:
                await emit(output)
            if len(status) >= _STATUS_DIGITS and status[:_STATUS_DIGITS].isdigit():
                return int(status[:_STATUS_DIGITS])
            if len(status) >= _STATUS_DIGITS:  # The command printed the mark itself, as `ps` may.
                data = status
            elif more := await self._receive():
                data = data[len(output) :] + more
            else:
                return None

    async def _receive(self) -> bytes:
        """Without a terminal the engine sends frames: a stream's number, three zeros, a length and the bytes."""
        assert self._stream
        frames, payloads = self._frames, bytearray()
        with contextlib.suppress(trio.BrokenResourceError):
            while not payloads and (data := await self._stream.receive_some()):
                if self._launch.pty:
                    return data
                frames += data
                while len(frames) >= (end := _HEADER_BYTES + int.from_bytes(frames[4:_HEADER_BYTES])):
                    payloads += frames[_HEADER_BYTES:end]
                    del frames[:end]
        return bytes(payloads)

    async def _engine_status(self, exec_id: str) -> int:
        with contextlib.suppress(CallFailed):
            if (status := await in_thread(self._engine.exit_code, exec_id)) is not None:
                return status
        raise CallFailed("the sandbox's container was stopped or replaced")

    async def _kill(self, container: str) -> None:
        with trio.move_on_after(_KILL_SECONDS, shield=True), contextlib.suppress(CallFailed):
            if await in_thread(kill_marked, self._engine, container, self._launch.id, self._leader):
                return
        # A container that has no room for one more process can only be stopped from outside.
        with trio.move_on_after(_KILL_SECONDS, shield=True), contextlib.suppress(CallFailed):
            await in_thread(self._engine.remove, container)
