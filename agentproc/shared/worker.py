"""What every supervised process does for its supervisor, whatever its job."""

import faulthandler
import logging
import os
import signal
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from setproctitle import setproctitle

from agentproc.protocol.lifecycle import Ping
from agentproc.protocol.version import VERSION
from agentproc.shared.heap import return_freed_memory
from agentproc.shared.prctl import adopt_orphans, signal_on_parent_death

if TYPE_CHECKING:
    from agentproc.protocol.link import Handlers


def become_worker(title: str) -> None:
    """Call first. Standard error is the worker's log: a line that starts with `<level>` keeps that level."""
    setproctitle(f"clawherd {title}")
    logging.basicConfig(level=logging.INFO, format="<%(levelno)d>%(message)s")
    faulthandler.enable()
    # When memory runs out, the kernel should take a worker and leave the supervisor.
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("500")


def die_with_supervisor() -> None:
    """Call after confinement, whose change of credentials would undo it."""
    if os.getpid() == 1:  # The kernel ends a PID namespace with its first process.
        signal_on_parent_death(signal.SIGKILL)
        return
    supervisor = os.getppid()

    def exit_if_orphaned(*_: object) -> None:
        if os.getppid() != supervisor:
            exit_with_descendants(1)

    # SIGKILL would leave our commands running. SIGCONT reaches us even when stopped.
    adopt_orphans()
    signal.signal(signal.SIGCONT, exit_if_orphaned)
    signal_on_parent_death(signal.SIGCONT)


def exit_with_descendants(status: int) -> None:
    try:
        if os.getpid() != 1:
            _kill_descendants()
    finally:
        os._exit(status)


def _kill_descendants() -> None:
    import psutil

    killed: set[psutil.Process] = set()
    while descendants := set(psutil.Process().children(recursive=True)) - killed:
        for process in descendants:
            with suppress(psutil.Error):
                process.kill()
        killed |= descendants


async def answer_ping(_: Ping) -> str:
    return_freed_memory()
    return VERSION


def worker_handlers() -> "Handlers":
    """Handlers that answer the heartbeat, for the worker to add its own to."""
    from agentproc.protocol.link import Handlers  # and with it Trio, which a channel's worker does without

    handlers = Handlers()
    handlers.add(Ping, answer_ping)
    return handlers
