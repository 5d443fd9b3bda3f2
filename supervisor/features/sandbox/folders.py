"""The host side of a container's mounts. Agents write in these folders, so no link in them is ever followed."""

import contextlib
import logging
import os
import struct
from pathlib import PurePosixPath

from agentproc.protocol.tools import Mount
from agentproc.shared.folders import open_folder
from supervisor.base.errors import UserError
from supervisor.config.settings import Settings
from supervisor.features.sandbox.spec import ContainerSpec, empty_folder

log = logging.getLogger("sandbox")

_ACL_VERSION = 2


def prepare_folders(settings: Settings, spec: ContainerSpec) -> dict[str, os.stat_result]:
    """Make what the engine would otherwise make as root, and return the status of each mount's source."""
    view = spec.view
    try:
        os.makedirs(empty_folder(settings), exist_ok=True)
        if spec.folders.shared:
            os.makedirs(spec.folders.shared, 0o700, exist_ok=True)
        if spec.own_folder:
            _make_own_folder(view.workspace, spec.alias)
        if (user := (spec.docker.user or "").partition(":")[0].strip()).isdecimal():
            admit_user(spec, int(user))
        for mount in view.mounts:
            if os.path.isdir(mount.host):
                _make_mount_point(mount, view.mounts)
        return {mount.host: _source(mount.host) for mount in view.mounts}
    except OSError as error:
        raise UserError(f"the folders of sandbox {spec.name} cannot be made in {view.workspace}: {error}") from None


def _make_own_folder(folder: str, alias: str | None) -> None:
    parent, name = os.path.split(folder)
    with open_folder(parent, create=True) as inside:
        if alias and not os.path.islink(alias):
            if os.path.isdir(alias):  # as OpenClaw left it
                os.rename(alias, name, dst_dir_fd=inside)
            os.symlink(os.path.relpath(folder, os.path.realpath(os.path.dirname(alias))), alias)
        with contextlib.suppress(FileExistsError):
            os.mkdir(name, dir_fd=inside)


def admit_user(spec: ContainerSpec, uid: int) -> None:
    """Open to the container's user those of its folders that the gateway made."""
    if spec.own_folder:
        _share_folder(spec.view.workspace, uid)
    if spec.folders.shared:
        _share_folder(os.path.realpath(spec.folders.shared), uid)


def _share_folder(folder: str, uid: int) -> None:
    """Give a container's user and ours both full use of a folder and of whatever either makes in it."""
    owner, named_user, group, mask, others = 1, 2, 4, 16, 32
    users = [(named_user, 7, each) for each in sorted({uid, os.geteuid()})]
    entries = [(owner, 7, 0), *users, (group, 0, 0), (mask, 7, 0), (others, 0, 0)]
    acl = struct.pack("<I", _ACL_VERSION) + b"".join(struct.pack("<HHI", *entry) for entry in entries)
    with open_folder(folder) as descriptor:
        try:
            for kind in ("access", "default"):
                os.setxattr(f"/proc/self/fd/{descriptor}", f"system.posix_acl_{kind}", acl)
        except OSError as error:
            log.warning("%s could not be opened to sandbox.docker.user %d: %s", folder, uid, error.strerror)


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
        raise UserError(
            f"a sandbox cannot mount {path} ({error.strerror}); make it, or take it out of docker.binds"
        ) from None
