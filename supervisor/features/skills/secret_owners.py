"""Which workspace an entry's secrets were meant for.

Any agent can write a skill of any name. So the one workspace that has the skill when the gateway first sees its entry
is put on record, and a copy that turns up in another gets nothing.
"""

import logging
from contextlib import suppress
from pathlib import Path

import msgspec

from agentproc.shared.disk import replace_file
from agentproc.shared.set_aside import link_damaged
from supervisor.base.damage import report_damage
from supervisor.base.stored import Versioned, read_stored
from supervisor.config.features.skill_roots import skill_roots
from supervisor.config.settings import Settings
from supervisor.features.skills.library import Library

log = logging.getLogger("skills")

_VERSION = 1


class _Stored(Versioned):
    holders: dict[str, str | None] = {}  # an agent's id, by the entry's key


def find_holders(settings: Settings, library: Library, *, record: bool) -> dict[str, str | None]:
    """Blocks."""
    path = settings.paths.own / "skill-holders.json"
    keys = [key for key, entry in settings.config.skills.entries.items() if entry.api_key or entry.env]
    known = _load(path, keys, record=record)
    holders = {key: known[key] if key in known else _only_holder(settings, library, key) for key in keys}
    if record and holders != known:
        try:
            replace_file(path, msgspec.json.encode(_Stored(_VERSION, holders)))
        except OSError as error:
            log.warning("%s cannot be written, so the record lasts until the next reload: %s", path, error.strerror)
    return holders


def _load(path: Path, keys: list[str], *, record: bool) -> dict[str, str | None]:
    try:
        return read_stored(path, _Stored(_VERSION)).holders
    except (OSError, ValueError) as error:
        log.warning("%s cannot be read, so no workspace is on record: %s", path, error)
        if record and isinstance(error, ValueError):
            _replace_damaged(path, dict.fromkeys(keys), error)
        return dict.fromkeys(keys)


def _replace_damaged(path: Path, holders: dict[str, str | None], cause: ValueError) -> None:
    """The file is never missing, since the next start would then trust whichever workspace has each skill."""
    with suppress(OSError):
        kept = link_damaged(path)
        replace_file(path, msgspec.json.encode(_Stored(_VERSION, holders)))
        report_damage(path, kept, cause)


def _only_holder(settings: Settings, library: Library, key: str) -> str | None:
    having = {
        agent.id
        for agent in settings.agents.values()
        for skill in library.skills([root for root in skill_roots(settings, agent) if root.agent_writable])
        if skill.key == key
    }
    return having.pop() if len(having) == 1 else None
