"""The host side of a container's mounts. Agents write in these folders, so no link in them is ever followed."""

import contextlib
import os
import stat
from pathlib import PurePosixPath

from agentproc.protocol.folders import open_folder
from agentproc.protocol.tools import Mount
from supervisor.config.settings import AgentSettings, Settings
from supervisor.errors import UserError
from supervisor.sandbox.blueprint import Blueprint, empty_folder

_SEEDS = ("AGENTS.md", "SOUL.md", "TOOLS.md", "IDENTITY.md", "USER.md", "HEARTBEAT.md")
_MAX_SEED_BYTES = 2 * 1024 * 1024


def prepare_folders(settings: Settings, agent: AgentSettings, blueprint: Blueprint) -> dict[str, os.stat_result]:
    """Make what the engine would otherwise make as root, and return the status of each mount's source."""
    view = blueprint.view
    try:
        os.makedirs(empty_folder(settings), exist_ok=True)
        if blueprint.own_folder:
            _seed(os.path.realpath(agent.spec.workspace.path), view.workspace)
        for mount in view.mounts:
            if os.path.isdir(mount.host):
                _make_mount_point(mount, view.mounts)
        return {mount.host: _source(mount.host) for mount in view.mounts}
    except OSError as error:
        raise UserError(f"the folders of sandbox {blueprint.name} cannot be made in {view.workspace}: {error}") from None


def _seed(workspace: str, folder: str) -> None:
    """Copy in the bootstrap files that it lacks. Memory stays private, and the first-run ritual is not repeated."""
    with open_folder(folder, create=True) as target, open_folder(workspace) as source:
        for name in _SEEDS:
            with contextlib.suppress(OSError):
                _copy(name, source, target)


def _copy(name: str, source: int, target: int) -> None:
    original = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=source)
    try:
        status = os.fstat(original)
        if stat.S_ISREG(status.st_mode) and status.st_size <= _MAX_SEED_BYTES:
            with open(os.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, status.st_mode & 0o666, dir_fd=target), "wb") as copy:
                copy.write(os.read(original, _MAX_SEED_BYTES))
    finally:
        os.close(original)


def _make_mount_point(mount: Mount, mounts: tuple[Mount, ...]) -> None:
    guest = PurePosixPath(mount.guest)
    if around := [other for other in mounts if PurePosixPath(other.guest) in guest.parents]:
        outer = max(around, key=lambda other: len(other.guest))
        with open_folder(f"{outer.host}/{guest.relative_to(outer.guest)}", create=True):
            pass


def _source(path: str) -> os.stat_result:
    folder, name = os.path.split(path)
    try:
        with open_folder(folder) as parent:
            return os.lstat(name, dir_fd=parent)
    except OSError as error:
        raise UserError(f"a sandbox cannot mount {path} ({error.strerror}); make it, or take it out of docker.binds") from None
