"""Commands as children of the agent's process, inside its confinement."""

import contextlib
import errno
import os
import signal
import subprocess
import termios
from collections.abc import Callable
from functools import partial

import trio
from trio.lowlevel import FdStream

from agentproc.confinement.explain import explain_output
from agentproc.protocol.frames import CallFailed
from agentproc.protocol.sandbox import COMMAND_MARK, END_OF_INPUT, TERMINAL_SIZE, CommandLaunch
from agentproc.shared.threads import run_in_thread
from agentproc.tools.children import ProcessTree, Reaper
from agentproc.tools.shell import Feed

_READ_BYTES = 64 * 1024
_GRACE_SECONDS = 1
_LAST_OUTPUT_SECONDS = 0.1


class HostShell:
    """A `Shell` that runs each command with bash, in a session of its own. `nursery` owns the reaper and the pipes."""

    def __init__(self, nursery: trio.Nursery) -> None:
        self._nursery = nursery
        self._reaper = Reaper()
        nursery.start_soon(self._reaper.run)

    def explain(self, launch: CommandLaunch, output: str) -> str | None:
        return explain_output(output, launch.workdir)

    async def run(
        self, launch: CommandLaunch, on_start: Callable[[Feed], None], on_output: Callable[[bytes], None]
    ) -> int:
        child, reader, writer = _spawn(launch)
        ended = self._reaper.watch(child)
        output = _Pump(reader, on_output)
        self._nursery.start_soon(output.run)
        try:
            on_start(partial(_feed, writer, launch.pty))
            await ended.wait()
            await output.finish()
        except BaseException:
            with trio.move_on_after(5 * _GRACE_SECONDS, shield=True):
                await self._stop(ProcessTree(child.pid, launch.id), ended)
            raise
        finally:
            output.on_output = None
            if writer:
                writer.close()
        return child.returncode if child.returncode >= 0 else 128 - child.returncode

    async def _stop(self, tree: ProcessTree, ended: trio.Event) -> None:
        await run_in_thread(tree.send, signal.SIGTERM)
        with trio.move_on_after(_GRACE_SECONDS):
            while not ended.is_set():
                await trio.sleep(_GRACE_SECONDS / 50)
                self._reaper.collect()  # When the agent is shutting down, the reaper's own task is already gone.
        await run_in_thread(tree.kill)


class _Pump:
    """Reads a command's output for as long as anything can write it: what it left running must not die of SIGPIPE."""

    def __init__(self, stream: FdStream, on_output: Callable[[bytes], None]) -> None:
        self._stream = stream
        self._closed = trio.Event()
        self.on_output: Callable[[bytes], None] | None = on_output

    async def run(self) -> None:
        # A terminal reports its end as an error.
        with contextlib.closing(self._stream), contextlib.suppress(trio.BrokenResourceError):
            while data := await self._stream.receive_some(_READ_BYTES):
                if self.on_output:
                    self.on_output(data)
                else:
                    await trio.sleep(_LAST_OUTPUT_SECONDS)
        self._closed.set()

    async def finish(self) -> None:
        """Wait for the last output of a command that has exited, but not for what it left running."""
        with trio.move_on_after(_LAST_OUTPUT_SECONDS):
            await self._closed.wait()
        if not self._closed.is_set() and self.on_output:
            with contextlib.suppress(OSError):  # On a busy machine the wait can end before the pipe was read.
                self.on_output(os.read(self._stream.fileno(), _READ_BYTES))


def _spawn(launch: CommandLaunch) -> tuple["subprocess.Popen[bytes]", FdStream, FdStream | None]:
    with contextlib.ExitStack() as theirs, contextlib.ExitStack() as ours:
        reader, stdout = os.openpty() if launch.pty else os.pipe()
        ours.callback(os.close, reader)
        theirs.callback(os.close, stdout)
        stdin, writer = subprocess.DEVNULL, None
        if launch.pty:
            termios.tcsetwinsize(stdout, TERMINAL_SIZE)
            stdin, writer = stdout, os.dup(reader)
        elif launch.takes_input:
            stdin, writer = os.pipe()
            theirs.callback(os.close, stdin)
        if writer is not None:
            ours.callback(os.close, writer)
        child = _start(launch, stdin, stdout)
        ours.pop_all()
    return child, FdStream(reader), None if writer is None else FdStream(writer)


def _start(launch: CommandLaunch, stdin: int, output: int) -> "subprocess.Popen[bytes]":
    env = {**os.environ, **launch.env, COMMAND_MARK: launch.id, "PWD": launch.workdir}
    env["PATH"] = os.pathsep.join([*launch.path_prepend, env.get("PATH", os.defpath)])
    shell = "/bin/bash" if os.path.exists("/bin/bash") else "/bin/sh"
    try:
        # Not `trio.open_process`: it costs a thread, and would compete with the reaper for the exit status.
        return subprocess.Popen(
            [shell, "-c", launch.command],
            stdin=stdin,
            stdout=output,
            stderr=output,
            cwd=launch.workdir,
            env=env,
            start_new_session=True,
            preexec_fn=_take_terminal if launch.pty else None,
        )
    except OSError as error:
        if error.errno == errno.E2BIG:
            raise CallFailed("The command or its env is too long; write it to a file and run that") from None
        raise


def _take_terminal() -> None:
    os.login_tty(0)
    for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP):  # Keys must work even if the agent ignores these.
        signal.signal(number, signal.SIG_DFL)


async def _feed(writer: FdStream | None, terminal: bool, data: bytes, eof: bool) -> None:
    try:
        if writer is None:
            raise trio.ClosedResourceError
        await writer.send_all(data + END_OF_INPUT * (eof and terminal))
    except (trio.BrokenResourceError, trio.ClosedResourceError):
        raise CallFailed("The command's input is closed") from None
    if eof and not terminal:
        writer.close()
