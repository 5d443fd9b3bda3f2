"""Front matter that has been parsed before, by its hash, so that only a changed skill costs a process and YAML."""

import contextlib
import hashlib
from pathlib import Path

import msgspec

from agentproc.protocol.disk import replace_file
from agentproc.protocol.frames import CallFailed
from agentproc.protocol.skills import ParseSkills, SkillCard
from agentproc.protocol.version import VERSION

_KEPT = 5000
_BATCH = 1000  # fits in a frame


class _Stored(msgspec.Struct):
    version: str  # of the parser
    cards: dict[str, SkillCard] = {}


class Cards:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._cards: dict[str, SkillCard] = {}
        self._unsaved = False
        with contextlib.suppress(OSError, ValueError):
            stored = msgspec.json.decode(path.read_bytes(), type=_Stored)
            self._cards = stored.cards if stored.version == VERSION else {}

    def of(self, heads: list[bytes]) -> list[SkillCard]:
        """Blocks."""
        hashes = [hashlib.sha256(head).hexdigest()[:32] for head in heads]
        unknown = {name: head for name, head in zip(hashes, heads, strict=True) if name not in self._cards}
        try:
            self._cards |= dict(zip(unknown, parse_skills(list(unknown.values())), strict=True))
        except CallFailed as error:
            return [self._cards.get(name) or SkillCard(fault=str(error)) for name in hashes]
        self._unsaved |= bool(unknown)
        for name in hashes:
            self._cards[name] = self._cards.pop(name)  # the least recently used go first
        return [self._cards[name] for name in hashes]

    def save(self) -> None:
        if self._unsaved:
            self._cards, self._unsaved = dict(list(self._cards.items())[-_KEPT:]), False
            with contextlib.suppress(OSError):  # It is only a cache.
                replace_file(self._path, msgspec.json.encode(_Stored(VERSION, self._cards)))


def parse_skills(heads: list[bytes]) -> list[SkillCard]:
    from supervisor.errands import run_errand

    batches = (heads[start : start + _BATCH] for start in range(0, len(heads), _BATCH))
    return [card for batch in batches for card in run_errand(ParseSkills(batch))]
