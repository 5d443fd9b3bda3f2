"""What an OpenClaw has done, or is doing, with a state directory. Every gateway's start asks, so it is light."""

import fcntl
import os
import struct
from contextlib import suppress
from pathlib import Path

import msgspec

from supervisor.base.errors import UserError
from supervisor.config.features.schedule_paths import openclaw_database
from supervisor.config.paths import Paths

AGENT_DATABASE = "openclaw-agent.sqlite"
_FLOCK = struct.Struct("hhqqi4x")


class StateTooNew(UserError):
    exit_status = 78


class _LockFile(msgspec.Struct, rename="camel"):
    pid: int
    start_time: int
    config_path: str


def why_in_use(paths: Paths) -> str | None:
    """Says that an OpenClaw is running there, and what to do."""
    pid = _lock_holder(paths) or _database_user(paths)
    if pid is None:
        return None
    return (
        f"OpenClaw is running on {paths.state}{f' (pid {pid})' if pid else ''}; stop it first, "
        "with `openclaw gateway stop`, and keep it from starting again with `openclaw gateway uninstall`"
    )


def refuse_newer_state(paths: Paths) -> None:
    if is_newer(paths):
        old = f"{paths.state}-2026.9"
        raise StateTooNew(
            f"{paths.state} is of OpenClaw 2026.9 or later, whose databases clawherd cannot share. Stop OpenClaw, "
            f"and convert a copy: `mv {paths.state} {old} && clawherd migrate --from {old}`"
        )


def is_newer(paths: Paths) -> bool:
    """Whether it keeps conversations, pairings and approvals in SQLite, as 2026.9 does."""
    if not openclaw_database(paths).is_file():
        return False
    import sqlite3

    from supervisor.base.foreign_database import foreign_database, has_table

    try:
        with foreign_database(openclaw_database(paths)) as database:
            return has_table(database, "config_machine_state")
    except (OSError, sqlite3.Error):  # Whoever needs what is in it says that it is damaged.
        return False


def _database_user(paths: Paths) -> int | None:
    """SQLite locks this file while the database is open. That shows even from another container, with the pid 0."""
    with suppress(OSError):
        descriptor = os.open(f"{openclaw_database(paths)}-shm", os.O_RDONLY | os.O_NONBLOCK)
        try:
            asked = _FLOCK.pack(fcntl.F_WRLCK, os.SEEK_SET, 0, 0, 0)
            kind, *_, pid = _FLOCK.unpack(fcntl.fcntl(descriptor, fcntl.F_GETLK, asked))
        finally:
            os.close(descriptor)
        return None if kind == fcntl.F_UNLCK else max(pid, 0)
    return None


def _lock_holder(paths: Paths) -> int | None:
    """From the lock file of 2026.6, which outlasts a crash. The start time tells a reused pid."""
    if not os.path.exists(paths.state):
        return None
    owner = paths.state.stat().st_uid
    for file in Path(os.environ.get("TMPDIR") or "/tmp", f"openclaw-{owner}").glob("gateway.*.lock"):
        with suppress(OSError, ValueError, msgspec.DecodeError):
            if file.lstat().st_uid == owner:
                lock = msgspec.json.decode(file.read_bytes(), type=_LockFile)
                state, *fields = Path(f"/proc/{lock.pid}/stat").read_bytes().rpartition(b")")[2].split()
                if state != b"Z" and int(fields[18]) == lock.start_time and paths.config.samefile(lock.config_path):
                    return lock.pid
    return None
