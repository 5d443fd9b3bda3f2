"""The agent's child processes: collecting them when they end, and killing all that belong to one command."""

import contextlib
import os
import signal
import subprocess

import trio

from agentproc.protocol.sandbox import COMMAND_MARK

_KILL_ROUNDS = 20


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


def signal_command(leader: int, launch_id: str, number: signal.Signals) -> bool:
    """Signal the leader's session, whatever carries the command's mark, and their descendants. True if any."""
    import psutil

    members = set()
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error, OSError):
            if os.getsid(process.pid) == leader or process.environ().get(COMMAND_MARK) == launch_id:
                members.add(process)
    for process in list(members):
        with contextlib.suppress(psutil.Error):
            if process.parent() not in members:
                members.update(process.children(recursive=True))
    signalled = False
    for process in members:
        with contextlib.suppress(psutil.Error):
            if process.status() != psutil.STATUS_ZOMBIE:
                process.send_signal(number)
                signalled = True
    return signalled


def kill_command(leader: int, launch_id: str) -> None:
    for _ in range(_KILL_ROUNDS):  # A process may fork between being found and being killed.
        if not signal_command(leader, launch_id, signal.SIGKILL):
            return
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(leader, signal.SIGKILL)
