"""Finding the directory entry that a path names: anywhere on the host, or only beneath a set of mounts."""

import contextlib
import errno
import os
import stat
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack
from typing import Literal, NamedTuple, Protocol

from agentproc.confinement.explain import explain_path
from agentproc.protocol.frames import CallFailed
from agentproc.protocol.skills import SANDBOX_SKILLS
from agentproc.protocol.tools import Mount, SandboxView
from agentproc.shared.folders import FOLDER_FLAGS, open_folder

_MAX_LINKS = 40

# `create` also makes missing folders. `remove` finds a link itself, not what it points to.
Intent = Literal["read", "change", "create", "remove"]


class DirectoryEntry(NamedTuple):
    """A name in an open directory. It may not exist, and is to be used without following a link."""

    directory: int
    name: str
    mounted: bool = False  # a container holds this very file, and would not see another put in its place


class Places(Protocol):
    """Resolves the paths that a tool is given, and refuses those that its run may not reach."""

    def absolute(self, path: str) -> str:
        """The path as the run's commands would spell it."""

    def locate(self, path: str, intent: Intent) -> AbstractContextManager[DirectoryEntry]:
        """Raises `CallFailed` for a path that is out of bounds, and `OSError` as the system does."""


class HostPlaces:
    def __init__(self, workspace: str) -> None:
        self._workspace = workspace

    def absolute(self, path: str) -> str:
        return os.path.join(self._workspace, os.path.expanduser(path))

    @contextlib.contextmanager
    def locate(self, path: str, intent: Intent) -> Iterator[DirectoryEntry]:
        path = self.absolute(path)
        with _explained(path, intent), ExitStack() as opened:
            folder, name = os.path.split(path if intent == "remove" else os.path.realpath(path))
            if intent == "create" and not os.path.lexists(folder):
                os.makedirs(folder, exist_ok=True)
            opened.callback(os.close, directory := os.open(folder, os.O_PATH | os.O_DIRECTORY))
            yield DirectoryEntry(directory, name or ".")


class MountedPlaces:
    """Resolves paths as a container with these mounts would, but on their host side.

    The walk holds a descriptor at each step and never lets the kernel follow a link or `..`, so nothing that a
    command renames meanwhile can lead it out.
    """

    def __init__(self, mounts: Sequence[Mount], workdir: str, home: str, bounds: str) -> None:
        self._mounts = {_parts(mount.guest): mount for mount in mounts}
        self._workdir = workdir
        self._home = home
        self._bounds = bounds

    def absolute(self, path: str) -> str:
        return os.path.join(self._workdir, self._home + path[1:] if path.partition("/")[0] == "~" else path)

    @contextlib.contextmanager
    def locate(self, path: str, intent: Intent) -> Iterator[DirectoryEntry]:
        with _explained(self._host_side(path), intent), ExitStack() as opened:
            yield self._walk(path, intent, opened)

    def _host_side(self, path: str) -> str | None:
        """Only a guess, for messages: it follows no link."""
        parts = _parts(os.path.normpath(self.absolute(path)))
        mount = self._mount_over(parts)
        return os.path.join(mount.host, *parts[len(_parts(mount.guest)) :]) if mount else None

    def _mount_over(self, here: tuple[str, ...]) -> Mount | None:
        return next(filter(None, (self._mounts.get(here[:depth]) for depth in range(len(here), 0, -1))), None)

    def _walk(self, path: str, intent: Intent, opened: ExitStack) -> DirectoryEntry:
        ahead = list(reversed(_parts(self.absolute(path))))
        # The folders walked so far. Those above every mount exist only in the container, and have no descriptor.
        trail: list[tuple[str, int | None]] = []
        links = 0
        while ahead:
            if (name := ahead.pop()) == "..":
                del trail[-1:]
                continue
            here = (*(step for step, _ in trail), name)
            if (entry := self._entry(here, trail[-1][1] if trail else None, opened)) is None:
                trail.append((name, None))
                continue
            mode = _mode(entry)
            if stat.S_ISLNK(mode) and not entry.mounted and (ahead or intent != "remove"):
                if (links := links + 1) > _MAX_LINKS:
                    raise OSError(errno.ELOOP, os.strerror(errno.ELOOP))
                target = os.readlink(entry.name, dir_fd=entry.directory)
                ahead += reversed(_parts(target))
                trail = [] if target.startswith("/") else trail
                continue
            if intent != "read" and not (ahead and mode):
                self._require_writable(here, path)
            if not ahead:
                return entry
            if intent == "create" and not mode:
                with contextlib.suppress(FileExistsError):
                    os.mkdir(entry.name, dir_fd=entry.directory)
            trail.append((name, _enter(entry, opened)))
        if trail and trail[-1][1] is not None:
            return DirectoryEntry(trail[-1][1], ".")
        raise CallFailed(f"{path} is outside {self._bounds}")

    def _entry(self, here: tuple[str, ...], parent: int | None, opened: ExitStack) -> DirectoryEntry | None:
        if mount := self._mounts.get(here):
            folder, name = os.path.split(mount.host)
            return DirectoryEntry(opened.enter_context(open_folder(folder)), name, mounted=True)
        if parent is None:
            return None
        entry = DirectoryEntry(parent, here[-1])
        # Until a container has started, the folders that lead to a nested mount do not exist.
        leads_to_mount = any(guest[: len(here)] == here for guest in self._mounts)
        return None if leads_to_mount and not _mode(entry) else entry

    def _require_writable(self, here: tuple[str, ...], path: str) -> None:
        if (mount := self._mount_over(here)) and not mount.writable:
            raise CallFailed(f"{path} cannot be changed: {mount.guest} is mounted read-only")


def places_for(
    workspace: str, sandbox: SandboxView | None, only_because: str | None, skills: Mapping[str, str] | None = None
) -> Places:
    """What a run's file tools reach. `only_because` names a setting that holds them to the workspace and `skills`."""
    home = sandbox.home or sandbox.workdir if sandbox else os.path.expanduser("~")
    if only_because:
        bounds = f"the workspace, and {only_because} is on"
        if sandbox:
            workdir = _parts(sandbox.workdir)
            inside = [mount for mount in sandbox.mounts if _parts(mount.guest)[: len(workdir)] == workdir]
            inside += [mount for mount in sandbox.mounts if mount.guest == SANDBOX_SKILLS]
            return MountedPlaces(inside, sandbox.workdir, home, bounds)
        real = os.path.realpath(workspace)
        mounts = [Mount(real, spelling, writable=True) for spelling in (workspace, real)]
        mounts += [Mount(host, spelling, writable=False) for spelling, host in (skills or {}).items()]
        return MountedPlaces(mounts, workspace, home, bounds)
    if sandbox:
        folders = ", ".join(mount.guest for mount in sandbox.mounts)
        bounds = f"the sandbox's folders ({folders}); file tools reach only those"
        return MountedPlaces(sandbox.mounts, sandbox.workdir, home, bounds)
    return HostPlaces(workspace)


@contextlib.contextmanager
def scan(folder: DirectoryEntry) -> Iterator[Iterator["os.DirEntry[str]"]]:
    descriptor = os.open(folder.name, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=folder.directory)
    try:
        with os.scandir(descriptor) as found:
            yield found
    finally:
        os.close(descriptor)


@contextlib.contextmanager
def _explained(host_path: str | None, intent: Intent) -> Iterator[None]:
    """Add to a system error that confinement caused it, if it did."""
    try:
        yield
    except OSError as error:
        if host_path and (cause := explain_path(host_path, writing=intent != "read")):
            error.strerror = f"{error.strerror}. {cause}"
        raise


def _parts(path: str) -> tuple[str, ...]:
    return tuple(part for part in path.split("/") if part not in ("", "."))


def _mode(entry: DirectoryEntry) -> int:
    try:
        return os.lstat(entry.name, dir_fd=entry.directory).st_mode
    except FileNotFoundError:
        return 0


def _enter(entry: DirectoryEntry, opened: ExitStack) -> int:
    descriptor = os.open(entry.name, FOLDER_FLAGS, dir_fd=entry.directory)
    opened.callback(os.close, descriptor)
    return descriptor
