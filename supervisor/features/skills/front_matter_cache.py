"""Front matter that has been parsed before, by its hash, so that only a changed skill costs a process and YAML."""

import contextlib
import hashlib
from pathlib import Path

import msgspec

from agentproc.protocol.frames import CallFailed
from agentproc.protocol.skills import ParseSkills, SkillManifest
from agentproc.protocol.version import VERSION
from agentproc.shared.disk import replace_file

_KEPT = 5000


class _Stored(msgspec.Struct):
    version: str  # of the parser
    manifests: dict[str, SkillManifest] = msgspec.field(default_factory=dict, name="cards")


class FrontMatterCache:
    """Parsed front matter by the hash of its text, kept on disk so that a start parses only what has changed."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._manifests: dict[str, SkillManifest] = {}
        self._unsaved = False
        with contextlib.suppress(OSError, ValueError):
            stored = msgspec.json.decode(path.read_bytes(), type=_Stored)
            self._manifests = stored.manifests if stored.version == VERSION else {}

    def of(self, heads: list[bytes]) -> list[SkillManifest]:
        """Blocks."""
        hashes = [hashlib.sha256(head).hexdigest()[:32] for head in heads]
        unknown = {name: head for name, head in zip(hashes, heads, strict=True) if name not in self._manifests}
        unread = SkillManifest(fault="it was not read yet, since its root took too long; run `clawherd reload`")
        try:
            self._manifests |= zip(unknown, parse_skills(list(unknown.values())), strict=False)
        except CallFailed as error:
            unread = SkillManifest(fault=str(error))
        self._unsaved |= bool(unknown)
        for name in filter(self._manifests.__contains__, hashes):
            self._manifests[name] = self._manifests.pop(name)  # the least recently used go first
        return [self._manifests.get(name, unread) for name in hashes]

    def save(self) -> None:
        if self._unsaved:
            self._manifests, self._unsaved = dict(list(self._manifests.items())[-_KEPT:]), False
            with contextlib.suppress(OSError):  # It is only a cache.
                replace_file(self._path, msgspec.json.encode(_Stored(VERSION, self._manifests)))


def parse_skills(heads: list[bytes]) -> list[SkillManifest]:
    """A root's worth of heads fits in one frame."""
    if not heads:
        return []
    from supervisor.gateway.offline import call_offline

    return call_offline(ParseSkills(heads))
