"""The agent's child processes: collecting them when they end, and killing all that belong to one command."""

import contextlib
import os
import signal
import subprocess
import time
from typing import TYPE_CHECKING

import trio

from agentproc.protocol.sandbox import COMMAND_MARK

if TYPE_CHECKING:
    import psutil

_KILL_ROUNDS = 50
_KILL_PAUSE_SECONDS = 0.01


class Reaper:
    """The process's only caller of `wait`. As init or subreaper it inherits orphans, which would stay as zombies."""

    def __init__(self) -> None:
        self._watched: dict[int, tuple[subprocess.Popen[bytes], trio.Event]] = {}

    def watch(self, child: "subprocess.Popen[bytes]") -> trio.Event:
        """Call before the next checkpoint. The event is set once the child has its `returncode`."""
        self._watched[child.pid] = child, (ended := trio.Event())
        return ended

    async def run(self) -> None:
        with trio.open_signal_receiver(signal.SIGCHLD) as signals:
            self.collect()
            async for _ in signals:
                self.collect()

    def collect(self) -> None:
        with contextlib.suppress(ChildProcessError):
            while (found := os.waitpid(-1, os.WNOHANG))[0]:
                if found[0] in self._watched:
                    child, ended = self._watched.pop(found[0])
                    child.returncode = os.waitstatus_to_exitcode(found[1])
                    ended.set()


class ProcessTree:
    """The processes of one command: its leader's session, whatever carries its mark, and their descendants."""

    def __init__(self, leader: int | None, launch_id: str) -> None:
        self._leader = leader
        self._launch_id = launch_id
        self._members: set[psutil.Process] = set()  # remembered, since an orphan can no longer be found by its parent

    def send(self, number: signal.Signals) -> bool:
        """Blocks. False if none was left."""
        import psutil

        for process in psutil.process_iter():
            with contextlib.suppress(psutil.Error, OSError):
                if os.getsid(process.pid) == self._leader or process.environ().get(COMMAND_MARK) == self._launch_id:
                    self._members.add(process)
        for process in list(self._members):
            with contextlib.suppress(psutil.Error):
                if process.parent() not in self._members:
                    self._members.update(process.children(recursive=True))
        signalled = False
        for process in self._members:
            with contextlib.suppress(psutil.Error):
                if process.status() != psutil.STATUS_ZOMBIE:
                    process.send_signal(number)
                    signalled = True
        return signalled

    def kill(self) -> None:
        for _ in range(_KILL_ROUNDS):  # A process may fork between being found and being killed.
            if not self.send(signal.SIGKILL):
                return
            with contextlib.suppress(ProcessLookupError, PermissionError):
                if self._leader:
                    os.killpg(self._leader, signal.SIGKILL)
            time.sleep(_KILL_PAUSE_SECONDS)


def marked_processes(launch_ids: set[str]) -> list[str]:
    """The name and pid of each living process of these commands. Blocks."""
    import psutil

    found = []
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error, OSError):
            if process.environ().get(COMMAND_MARK) in launch_ids:
                found.append(f"{process.name()} (pid {_pid_in_runner(process.pid)})")
    return found


def _pid_in_runner(pid: int) -> str:
    """What the process's pid is to other commands, since a runner may have a PID namespace of its own."""
    with open(f"/proc/{pid}/status", errors="replace") as status:
        return next(line for line in status if line.startswith("NSpid:")).split()[1:3][-1]
