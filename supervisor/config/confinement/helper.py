"""Starting a helper process, confined, with only its own environment and folders."""

import os
import socket
import sys
from functools import partial

import msgspec
import trio

from agentproc.protocol.confinement import Launch
from agentproc.protocol.frames import CallFailed
from agentproc.protocol.lifecycle import REFUSED
from agentproc.shared.threads import when_thread_starts

_LAUNCHER = (sys.executable, "-I", "-X", "utf8", "-m", "agentproc.confinement.launch")
_MESSAGE_BYTES = 8192
_FORK_SECONDS = 30


class HelperStart:
    """One start of any program, in two steps, so that its pid can be recorded before it runs."""

    def __init__(self, launch: Launch) -> None:
        self._launch = launch
        self._socket, self._their_socket = trio.socket.socketpair(type=socket.SOCK_SEQPACKET)

    async def fork(self, stdin: int, stdout: int, stderr: int) -> int:
        """Return the pid of a new child of this process, which must adopt orphans, and must end and reap it."""
        try:
            with trio.fail_after(_FORK_SECONDS, shield=True):  # A child whose pid is not read would never be reaped.
                await self._run_launcher(stdin, stdout, stderr)
                return int(await self._socket.recv(_MESSAGE_BYTES))
        except BaseException:
            self._socket.close()
            raise

    async def run(self) -> None:
        """Return once the program runs. Raises `CallFailed` if it cannot be confined or found."""
        with self._socket:
            await self._socket.send(b"+")
            if reason := await self._socket.recv(_MESSAGE_BYTES):
                raise CallFailed(reason.decode(errors="replace"), REFUSED)

    async def _run_launcher(self, stdin: int, stdout: int, stderr: int) -> None:
        # Not in arguments, which anyone can read, nor in the environment, which would act before confinement.
        with self._their_socket, open(os.memfd_create("launch"), "w+b") as file:
            file.write(msgspec.msgpack.encode(self._launch))
            file.seek(0)
            descriptors = (file.fileno(), self._their_socket.fileno())
            run_launcher = partial(
                trio.run_process,
                [*_LAUNCHER, *map(str, descriptors)],
                stdin=stdin,
                stdout=stdout,
                stderr=stderr,
                check=False,
                pass_fds=descriptors,
                cwd="/",
                env={},
                process_group=0,
            )
            launcher = await when_thread_starts(run_launcher)
        if launcher.returncode:
            raise CallFailed(f"its launcher exited with status {launcher.returncode}")
