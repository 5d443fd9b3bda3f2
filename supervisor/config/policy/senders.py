"""Entries that name the writer of a message, and the tool lists that the config keeps for each."""

from collections.abc import Iterator, Mapping

from supervisor.base.envelope import Origin
from supervisor.config.policy.filters import Filter, list_filter
from supervisor.config.routing import ids
from supervisor.config.schema.root import Config
from supervisor.config.schema.tools import ToolLists
from supervisor.config.settings import AgentSettings

_KINDS = ("channel", "id", "from", "e164", "username", "tag", "name")  # in order of precedence


def sender_rank(entry: str | int, origin: Origin) -> int | None:
    """How exactly an entry such as `id:7`, `e164:+15550100` or `*` names the sender: 0 is best, None not at all."""
    text = str(entry).strip()
    if text == ids.ANY:
        return len(_KINDS)
    kind, _, value = text.partition(":")
    if (kind := kind.lower()) not in _KINDS:
        kind, value = "id", text
    return _KINDS.index(kind) if value.strip() and _names(kind, value.strip(), origin) else None


def _names(kind: str, value: str, origin: Origin) -> bool:
    if kind in ("username", "tag"):
        return bool(origin.sender_username) and _handle(origin.sender_username or "") == _handle(value)
    if kind == "name":
        return (origin.sender_name or "").strip().casefold() == value.casefold()
    own_ids = (origin.sender_id or "", origin.sender_phone or "")
    if kind == "e164":
        return ids.phone_number(value) in [ids.person_id(origin.channel, own) for own in own_ids]
    return any(ids.names_person((value, value.removeprefix("@")), origin.channel, own) for own in own_ids)


def _handle(username: str) -> str:
    return username.strip().removeprefix("@").lower()


def sender_filter(config: Config, agent: AgentSettings, origin: Origin) -> Iterator[Filter]:
    """An entry of the agent's own `toolsBySender` is used instead of the global ones."""
    found = lists_for(origin, f"{agent.config_path}.tools", agent.config.tools.tools_by_sender)
    if found := found or lists_for(origin, "tools", config.tools.tools_by_sender):
        yield list_filter("sender", *found)


def entries_by_id(origin: Origin, by_sender: Mapping[str, ToolLists]) -> list[ToolLists]:
    """The entries that name a sender by what the network vouches for, and not by a name that anybody can take."""
    ranks = ((sender_rank(entry, origin), lists) for entry, lists in by_sender.items())
    return [lists for rank, lists in ranks if rank is not None and rank <= _KINDS.index("e164")]


def lists_for(origin: Origin, key: str, by_sender: Mapping[str, ToolLists]) -> tuple[str, ToolLists] | None:
    """The best entry for a sender, and its config key. `*` also covers a run that no person started."""
    ranks = {entry: rank for entry in by_sender if (rank := sender_rank(entry, origin)) is not None}
    best = min(ranks, key=ranks.__getitem__, default=None)
    return None if best is None else (f"{key}.toolsBySender.{best}", by_sender[best])
