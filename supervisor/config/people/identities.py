"""Which ids are one person's. Here an id is `channel:id`, in the spelling by which ids are compared."""

import hashlib
import re
from collections.abc import Iterable, Iterator

from supervisor.config.routing import ids
from supervisor.config.schema.root import Config

_ACCESS_GROUP = "accessgroup:"
_KEY_CHARS = 40


def full_id(channel: str, typed: str | int) -> str:
    return f"{channel}:{ids.person_id(channel, typed)}"


def written_id(channel: str, typed: str | int) -> str:
    """As `full_id`, but with its case kept, which a network may need."""
    return f"{channel}:{ids.peer_id(channel, str(typed), direct=True)}"


def ids_of_entry(config: Config, entry: str | int) -> list[str]:
    """What one entry of a list of people names. Without a channel's prefix, that is the id on each channel."""
    channel, rest = ids.split_channel(str(entry))
    if rest in ("", ids.ANY):
        return []
    return [full_id(each, rest) for each in ([channel] if channel else config.channels.networks)]


def expand_access_groups(config: Config, entries: Iterable[str | int]) -> Iterator[str]:
    """The entries, with each access group replaced by its members."""
    for entry in (str(each).strip() for each in entries):
        if not entry.lower().startswith(_ACCESS_GROUP):
            yield entry
        elif group := config.access_groups.get(entry[len(_ACCESS_GROUP) :].strip()):
            for channel, members in group.members.items():
                for member in map(str, members):
                    is_bare = channel != ids.ANY and not ids.split_channel(member)[0]
                    yield f"{channel}:{member}" if is_bare else member


def folder_key(some_id: str) -> str:
    """A name that is safe for a folder or a container, and that no other id has."""
    readable = re.sub(r"[^a-z0-9]+", "-", some_id.lower()).strip("-")[:_KEY_CHARS]
    return f"{readable}-{hashlib.sha256(some_id.encode()).hexdigest()[:12]}"


class Links:
    """Sets of ids that are known to be one person."""

    def __init__(self) -> None:
        self._sets: dict[str, tuple[str, ...]] = {}

    def join(self, same_person: Iterable[str]) -> None:
        joined = self.of(same_person)
        self._sets |= dict.fromkeys(joined, joined)

    def of(self, some_ids: Iterable[str]) -> tuple[str, ...]:
        """These ids and all that are linked to them, in the order in which they were joined."""
        return tuple(dict.fromkeys(linked for each in some_ids for linked in self._sets.get(each, (each,))))
