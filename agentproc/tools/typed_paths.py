"""From a path as a model types it to the file that it means, if its run may have that."""

import contextlib
import os
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import PurePath
from typing import NamedTuple

from agentproc.protocol.confinement import ConfinementPlan
from agentproc.protocol.frames import CallFailed
from agentproc.protocol.lifecycle import AgentSpec
from agentproc.protocol.tools import SandboxView
from agentproc.tools.places import DirectoryEntry, Intent, Places, places_for, scan

_IS_PRIVATE = (
    "is private memory, and this is a group's conversation: do not reach it in any other way. "
    "Keep this group's own notes in the folder groups/."
)


def run_places(
    spec: AgentSpec,
    sandbox: SandboxView | None,
    private: Sequence[str],
    skills: Mapping[str, str] | None = None,
    *,
    patching: bool = False,
) -> Places:
    only_because = "tools.fs.workspaceOnly" if spec.tools.workspace_only else None
    if patching and spec.tools.patch_workspace_only and not only_because:
        only_because, skills = "tools.exec.applyPatch.workspaceOnly", None
    places = places_for(spec.workspace.path, sandbox, only_because, skills)
    meant = partial(_in_container, spec, sandbox) if sandbox else partial(_at_home, spec.confinement)
    return _TypedPlaces(places, private, meant)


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
        home = spec.confinement.homes[0] if spec.confinement and spec.confinement.homes else os.path.expanduser("~")
        guests[workspace] = guests[f"~/{os.path.relpath(workspace, home)}"] = guest
    name = max((name for name in guests if f"{path}/".startswith(f"{name}/")), key=len, default=None)
    return guests[name] + path.removeprefix(name) if name else path


class _TypedPlaces(NamedTuple):
    places: Places
    private: Sequence[str]  # host files and folders that are refused, by whatever link or mount they are reached
    meant: Callable[[str], str]

    def absolute(self, path: str) -> str:
        return self.places.absolute(self.meant(path))

    @contextlib.contextmanager
    def locate(self, path: str, intent: Intent) -> Iterator[DirectoryEntry]:
        with self.places.locate(self._as_stored(self.meant(path)), intent) as entry:
            for private in (spelling for each in self.private for spelling in (each, os.path.realpath(each))):
                if PurePath(os.readlink(f"/proc/self/fd/{entry.directory}"), entry.name).is_relative_to(private):
                    raise CallFailed(f"{path} {_IS_PRIVATE}", "denied")
            yield entry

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
