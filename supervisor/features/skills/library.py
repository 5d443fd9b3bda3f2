"""The skills on disk, each root read once until it changes."""

import os
import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

import msgspec

from agentproc.protocol.skills import SkillManifest
from supervisor.config.features.skill_roots import Root
from supervisor.config.paths import Paths
from supervisor.features.skills.discovery import SKILL_FILE, Discovery, FoundSkill
from supervisor.features.skills.front_matter_cache import FrontMatterCache

if TYPE_CHECKING:
    from supervisor.features.skills.watch import Watch

# A name is also a folder's, in a sandbox.
NAME = re.compile(r"[^./\s][^/]{0,63}")


class Skill(msgspec.Struct, frozen=True):
    name: str
    root: Root
    folder: str
    real: str
    manifest: SkillManifest

    @property
    def key(self) -> str:
        return self.manifest.key or self.name

    @property
    def file(self) -> str:
        return f"{self.folder}/{SKILL_FILE}"


class Library:
    """The skills of every root, shared by all agents. A root is read again only after `forget`."""

    def __init__(self, paths: Paths, watch: "Watch | None" = None) -> None:
        self.manifests = FrontMatterCache(paths.own / "skill-cards.json")
        self.watch = watch
        self._by_root: dict[Root, list[Skill]] = {}

    def skills(self, roots: list[Root]) -> list[Skill]:
        """In the order of their roots, the malformed ones included. Blocks."""
        for root in roots:
            if root not in self._by_root:
                finds = list(Discovery(root, self.watch).finds())
                manifests = iter(self.manifests.of([find.head for find in finds if not find.fault]))
                self._by_root[root] = [
                    _skill(root, find, SkillManifest(fault=find.fault) if find.fault else next(manifests))
                    for find in finds
                ]
        return [skill for root in roots for skill in self._by_root[root]]

    def forget_all(self) -> None:
        self._by_root.clear()

    def forget(self, subjects: Iterable[object]) -> None:
        for root in self._by_root.keys() & subjects:
            del self._by_root[root]


def _skill(root: Root, find: FoundSkill, manifest: SkillManifest) -> Skill:
    name = manifest.name or os.path.basename(find.folder)
    if not (manifest.fault or (NAME.fullmatch(name) and len(name.encode()) < 256)):
        manifest = SkillManifest(fault="a name has at most 64 characters, no slash, and no leading dot")
    return Skill(name[:64], root, find.folder, find.real, manifest)
