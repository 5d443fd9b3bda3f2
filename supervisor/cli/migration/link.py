"""The line to the process that reads the source. It runs as the source's owner, so root opens none of those files.

It sends a `Survey` or a `SourceRefused` as one line of JSON, gets a line with the wanted paths, and sends a tar.
"""

import os
import pwd
import socket
import subprocess
import sys
import tarfile
from collections.abc import Iterator
from pathlib import Path

import msgspec

from supervisor.base.errors import UserError
from supervisor.cli.backup.archive import received_items
from supervisor.cli.backup.reading import BackupItem
from supervisor.cli.migration.survey import SourceRefused, Survey
from supervisor.config.paths import Paths

_SENDER = "supervisor.cli.migration.sender"


def usual_source() -> Path:
    """That of whoever typed the command, with or without `sudo`."""
    user = os.environ.get("SUDO_USER", "") if os.geteuid() == 0 else ""
    return Path(f"~{user}/.openclaw")


def start_sender(source: Path | None, target: Paths) -> int:
    """Return the descriptor of the line. The sender ends when that closes."""
    source = Path(os.path.abspath(os.path.expanduser(source or usual_source())))
    if not source.is_dir():
        raise UserError(f"there is no folder {source}; name OpenClaw's state directory with --from")
    owner = _owner(source) if os.geteuid() == 0 else None
    ours, theirs = socket.socketpair()
    with theirs:
        subprocess.Popen(
            [sys.executable, "-I", "-m", _SENDER, str(source), str(target.home), str(target.state)],
            stdin=theirs.fileno(),
            stdout=theirs.fileno(),
            stderr=subprocess.DEVNULL,
            cwd="/",
            env={name: os.environ[name] for name in ("PATH", "TMPDIR") if name in os.environ and not owner},
            start_new_session=True,  # The owner's other processes could reach root's terminal through it.
            user=owner.st_uid if owner else None,
            group=_groups(owner)[0] if owner else None,
            extra_groups=_groups(owner) if owner else None,
        )
    return ours.detach()


def _owner(source: Path) -> os.stat_result | None:
    """The user who can change where the path leads, or what is there. None if only root can."""
    statuses = (*map(os.lstat, (*reversed(source.parents), source)), source.stat())
    return next((status for status in statuses if status.st_uid), None)


def _groups(owner: os.stat_result) -> list[int]:
    try:
        user = pwd.getpwuid(owner.st_uid)
    except KeyError:  # a container's user, or another machine's
        return [owner.st_gid or owner.st_uid]
    return [user.pw_gid, *os.getgrouplist(user.pw_name, user.pw_gid)]


class Sender:
    """Waits for the survey."""

    def __init__(self, descriptor: int) -> None:
        self._socket = socket.socket(fileno=descriptor)
        self._line = self._socket.makefile("rb")
        if not (answer := self._line.readline()):
            raise UserError("the process that reads the source ended early; can its owner run `clawherd`?")
        found: Survey | SourceRefused = msgspec.json.decode(answer, type=Survey | SourceRefused)
        if isinstance(found, SourceRefused):
            raise UserError(found.reason)
        self.survey = found

    def items(self, paths: set[str]) -> Iterator[BackupItem]:
        """Can be asked once. Raises `tarfile.TarError` if they do not all come."""
        self._socket.sendall(msgspec.json.encode(paths) + b"\n")
        missing = set(paths)
        for item in received_items(self._line, self.survey.inventory):
            if item.path in missing:
                missing.remove(item.path)
                yield item
        if missing:
            raise tarfile.ReadError(f"{min(missing)} did not arrive")
