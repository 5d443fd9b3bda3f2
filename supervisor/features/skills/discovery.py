"""Finds the skills in one root."""

import os
import stat
from collections import deque
from collections.abc import Iterator
from typing import TYPE_CHECKING

import msgspec

from agentproc.protocol.skills import MAX_FRONT_MATTER_BYTES
from supervisor.config.features.skill_roots import Root
from supervisor.features.skills.files import entries, is_within, open_without_links

if TYPE_CHECKING:
    from supervisor.features.skills.watch import Watch

SKILL_FILE = "SKILL.md"
MAX_FILE_BYTES = 256_000
MAX_FOLDERS = 2000
MAX_DEPTH = 6


class FoundSkill(msgspec.Struct, frozen=True):
    folder: str  # as it is spelled beneath its root
    real: str  # the same, with no link in it
    head: bytes = b""
    fault: str | None = None


class Discovery:
    """Finds the skills under one root, following links only where that root allows. It blocks."""

    def __init__(self, root: Root, watch: "Watch | None") -> None:
        self._root = root
        self._watch = watch
        self._base = os.path.realpath(root.base)
        inside = (root.below, "skills", ".agents/skills") if root.agent_writable else ("",)
        self._bounds = [*(f"{self._base}/{below}" for below in inside), *map(os.path.realpath, root.link_targets)]

    def finds(self) -> Iterator[FoundSkill]:
        """Nearest first, then by name. A skill's own folders are not searched."""
        root = self._root
        if self._watch:
            for step in {root.base, root.path, os.path.dirname(root.path) if root.below else root.base}:
                self._watch.presence(root, step)
        ahead = deque([(root.path, root.real, 0)])
        seen: set[str] = set()
        while ahead and len(seen) < MAX_FOLDERS:
            folder, reached, depth = ahead.popleft()
            if (real := self._admit(reached)) is None:
                yield FoundSkill(folder, reached, fault="it links out of its root; see skills.load.allowSymlinkTargets")
            elif real not in seen:
                seen.add(real)
                try:
                    inside = self._look(real)
                except (FileNotFoundError, NotADirectoryError):
                    continue
                except OSError as error:
                    yield FoundSkill(folder, real, fault=error.strerror)
                    continue
                if SKILL_FILE in inside:
                    yield read_skill(folder, real)
                elif depth < MAX_DEPTH:
                    ahead += ((f"{folder}/{name}", f"{real}/{name}", depth + 1) for name in _folders(inside))
        if ahead:
            yield FoundSkill(
                root.path, self._base, fault=f"only the first {MAX_FOLDERS} folders of a root are searched"
            )

    def _admit(self, path: str) -> str | None:
        real = os.path.realpath(path)
        if real != path and self._watch:
            self._watch.presence(self._root, real)
        return real if any(is_within(real, bound) for bound in self._bounds) else None

    def _look(self, real: str) -> dict[str, os.stat_result]:
        if self._watch:
            # What else a skill keeps in its folder may change on every turn.
            self._watch.contents(self._root, real, SKILL_FILE if os.path.lexists(f"{real}/{SKILL_FILE}") else None)
        return entries(real)


def _folders(inside: dict[str, os.stat_result]) -> Iterator[str]:
    for name, status in inside.items():
        wanted = name.isprintable() and not name.startswith(".") and name != "node_modules"
        if wanted and (stat.S_ISDIR(status.st_mode) or stat.S_ISLNK(status.st_mode)):
            yield name


def read_skill(folder: str, real: str) -> FoundSkill:
    if not is_within(path := os.path.realpath(f"{real}/{SKILL_FILE}"), real):
        return FoundSkill(folder, real, fault="it is a link that leaves the skill's folder")
    try:
        with open_without_links(path) as file:
            if os.fstat(file.fileno()).st_size > MAX_FILE_BYTES:
                return FoundSkill(folder, real, fault=f"it is over the limit of {MAX_FILE_BYTES:,} bytes")
            head = file.read(MAX_FRONT_MATTER_BYTES)
    except OSError as error:
        return FoundSkill(folder, real, fault=error.strerror)
    return FoundSkill(folder, real, head)
