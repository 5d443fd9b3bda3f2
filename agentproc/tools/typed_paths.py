"""From a path as a model types it to the file that it means, if its run may have that."""

import contextlib
import os
import unicodedata
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path, PurePath
from typing import NamedTuple

from agentproc.protocol.confinement import ConfinementPlan
from agentproc.protocol.frames import CallFailed
from agentproc.protocol.lifecycle import AgentSpec
from agentproc.protocol.spaces import GROUP_NOTES, Space
from agentproc.protocol.tools import SandboxView
from agentproc.tools.places import DirectoryEntry, Intent, Places, scan
from agentproc.tools.reach import FileAccess
from agentproc.workspace.files import INBOUND, names_in
from agentproc.workspace.spaces import space_or_workspace

# What transcripts from before there were spaces name by its place in the workspace.
_MOVED_TO_SPACES = (f"{INBOUND}/", f"{GROUP_NOTES}/")


def run_places(
    spec: AgentSpec,
    sandbox: SandboxView | None,
    space: Space | None,
    skills: Mapping[str, str] | None = None,
    *,
    patching: bool = False,
    may_set_up: bool = False,
) -> Places:
    space = space_or_workspace(spec, space)
    only_because = "tools.fs.workspaceOnly" if spec.tools.workspace_only else None
    if patching and spec.tools.patch_workspace_only and not only_because:
        only_because, skills = "tools.exec.applyPatch.workspaceOnly", None
    reach = FileAccess(spec, space, skills or {}, may_set_up=may_set_up)
    if sandbox:
        return _TypedPlaces(reach.in_sandbox(sandbox, only_because), partial(_in_container, spec, sandbox))
    meant = partial(_at_home, spec.confinement) if space.is_owners else partial(_in_space, spec, space)
    return _TypedPlaces(reach.on_host(only_because), meant)


def _in_space(spec: AgentSpec, space: Space, path: str) -> str:
    """A holder's files have other names: in its commands' `/tmp`, in old transcripts, and in the owner's notes."""
    workspace = spec.workspace.path
    # One of these that lies in the host's `/tmp` leaves an empty mount point in the holder's.
    mounted = filter(None, (workspace, space.root, space.home, space.shared, *space.writable, *space.readable))
    is_in_tmp = path.startswith("/tmp/") and path.split("/")[2] in names_in(Path(str(space.tmp)))
    if is_in_tmp and not any(map(PurePath(path).is_relative_to, mounted)):
        return f"{space.tmp}{path.removeprefix('/tmp')}"
    if path.startswith(typed := f"{_workspace_from_home(spec)}/"):
        path = f"{workspace}/{path.removeprefix(typed)}"
    if path.startswith(f"{workspace}/") and (below := path.removeprefix(f"{workspace}/")).startswith(_MOVED_TO_SPACES):
        return f"{space.root}/{below}"
    return path


def _workspace_from_home(spec: AgentSpec) -> str:
    home = spec.confinement.homes[0] if spec.confinement and spec.confinement.homes else os.path.expanduser("~")
    return f"~/{os.path.relpath(spec.workspace.path, home)}"


def _at_home(plan: ConfinementPlan | None, path: str) -> str:
    """A confined agent's `HOME` is its own, but `~/Documents` means its owner's."""
    if not (plan and plan.homes and path.startswith("~/")):
        return path
    first = (below := path[2:].lstrip("/")).partition("/")[0]
    is_given = any(PurePath(below).is_relative_to(name) for name in plan.home_links)
    is_owners = not first.startswith(".") and os.path.lexists(f"{plan.homes[0]}/{first}")
    is_own = os.path.lexists(f"{plan.home}/{below}")
    return f"{plan.homes[0]}/{below}" if is_given or (is_owners and not is_own) else path


def _in_container(spec: AgentSpec, sandbox: SandboxView, path: str) -> str:
    """The owner, and notes written on the host, call a mounted folder by its name there."""
    if not path.startswith(("/", "~/")) or any(f"{path}/".startswith(f"{each.guest}/") for each in sandbox.mounts):
        return path
    guests = {mount.host: mount.guest for mount in sandbox.mounts}
    if guest := guests.get(os.path.realpath(workspace := spec.workspace.path)):
        guests[workspace] = guests[_workspace_from_home(spec)] = guest
    name = max((name for name in guests if f"{path}/".startswith(f"{name}/")), key=len, default=None)
    return guests[name] + path.removeprefix(name) if name else path


class _TypedPlaces(NamedTuple):
    places: Places
    meant: Callable[[str], str]

    def absolute(self, path: str) -> str:
        return self.places.absolute(self.meant(path))

    def locate(self, path: str, intent: Intent) -> contextlib.AbstractContextManager[DirectoryEntry]:
        return self.places.locate(self._as_stored(self.meant(path)), intent)

    def _as_stored(self, path: str) -> str:
        """A Mac stores an accent apart from its letter, and a narrow space in a screenshot's name. No model does."""
        parts = path.split("/")
        for depth, name in enumerate(parts):
            if " " in name or not name.isascii():
                with contextlib.suppress(OSError, CallFailed):
                    alike = self._names_like(name, "/".join([*parts[:depth], "."]))
                    parts[depth] = alike[0] if len(alike) == 1 else name
        return "/".join(parts)

    def _names_like(self, name: str, folder: str) -> list[str]:
        looks = _looks(name)
        with self.places.locate(folder, "read") as entry, scan(entry) as found:
            return [each.name for each in found if _looks(each.name) == looks]


def _looks(name: str) -> str:
    return unicodedata.normalize("NFC", name).replace("\u202f", " ").replace("\xa0", " ")
