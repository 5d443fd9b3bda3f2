"""Finding the binding that covers a message, at a cost that does not grow with their number."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import msgspec

from supervisor.config.ids import normalize_agent_id
from supervisor.config.routing import ids
from supervisor.config.routing.keys import Peer
from supervisor.config.schema.bindings import Binding, DmScope


class Inbound(msgspec.Struct, frozen=True):
    """Where a message came from."""

    channel: str
    account_id: str | None = None
    peer: Peer | None = None
    parent_peer: Peer | None = None  # the group or channel around a thread or topic
    guild_id: str | None = None
    roles: tuple[str, ...] = ()
    team_id: str | None = None
    thread_id: str | None = None  # gives the thread a session of its own


class Rule(msgspec.Struct, frozen=True):
    """A binding with its ids in one spelling."""

    position: int
    agent_id: str
    dm_scope: DmScope | None
    channel: str
    account: str
    peer: Peer | None
    guild: str
    team: str
    roles: frozenset[str]

    @classmethod
    def of(cls, binding: Binding, position: int = 0) -> "Rule":
        match = binding.match
        channel = (match.channel or match.provider or "").strip().lower()
        peer = Peer("direct" if match.peer.kind == "dm" else match.peer.kind, match.peer.id) if match.peer else None
        return cls(
            position,
            normalize_agent_id(binding.agent_id),
            binding.session.dm_scope,
            channel,
            ids.ANY if (match.account_id or "").strip() == ids.ANY else ids.account_id(match.account_id),
            peer and _comparable(channel, peer),
            (match.guild_id or "").strip(),
            (match.team_id or "").strip(),
            frozenset(role.strip() for role in match.roles),
        )

    @property
    def chats(self) -> tuple[object, ...]:
        """Equal for two bindings that cover the same chats."""
        return (self.channel, self.account, self.peer, self.guild, self.team, self.roles)

    @property
    def slot(self) -> tuple[str, object]:
        """Its rank, and what a message must have in common with it to be tried at that rank."""
        if self.peer:
            return ("peer.wildcard" if self.peer.id == ids.ANY else "peer", self.peer)
        if self.guild:
            return ("guild+roles" if self.roles else "guild", self.guild)
        if self.team:
            return ("team", self.team)
        return ("channel" if self.account == ids.ANY else "account", None)

    def admits(self, inbound: Inbound) -> bool:
        return (
            self.guild in ("", (inbound.guild_id or "").strip())
            and self.team in ("", (inbound.team_id or "").strip())
            and (not self.roles or not self.roles.isdisjoint(inbound.roles))
        )


class BindingIndex:
    def __init__(self, bindings: Sequence[Binding]) -> None:
        self.rules = [Rule.of(binding, position) for position, binding in enumerate(bindings)]
        self._slots: dict[tuple[object, ...], list[Rule]] = defaultdict(list)
        for rule in self.rules:
            self._slots[rule.channel, rule.account, *rule.slot].append(rule)

    def find(self, inbound: Inbound) -> tuple[Rule | None, str]:
        """The winning binding and the name of its rank. The channel and the account must be in their one spelling."""
        for matched_by, rank, value in _ranks(inbound):
            rules = [
                rule
                for account in (inbound.account_id, ids.ANY)
                for rule in self._slots.get((inbound.channel, account, rank, value), ())
                if rule.admits(inbound)
            ]
            if rules:
                return min(rules, key=lambda rule: rule.position), f"binding.{matched_by}"
        return None, "default"


def describe(binding: Binding) -> str:
    """A binding's chats in one line, as in `whatsapp accountId=* peer=group:1203@g.us`."""
    match = binding.match
    parts = {
        "accountId": match.account_id,
        "peer": match.peer and f"{match.peer.kind}:{match.peer.id}",
        "guild": match.guild_id,
        "roles": ",".join(match.roles),
        "team": match.team_id,
    }
    return " ".join([match.channel or match.provider or "", *(f"{key}={text}" for key, text in parts.items() if text)])


def _ranks(inbound: Inbound) -> Iterator[tuple[str, str, object]]:
    peer = inbound.peer and _comparable(inbound.channel, inbound.peer)
    if peer and peer.id:
        yield "peer", "peer", peer
    if inbound.parent_peer and inbound.parent_peer.id.strip():
        yield "peer.parent", "peer", _comparable(inbound.channel, inbound.parent_peer)
    if peer:
        yield "peer.wildcard", "peer.wildcard", Peer(peer.kind, ids.ANY)
    if inbound.guild_id:
        yield "guild+roles", "guild+roles", inbound.guild_id.strip()
        yield "guild", "guild", inbound.guild_id.strip()
    if inbound.team_id:
        yield "team", "team", inbound.team_id.strip()
    yield "account", "account", None
    yield "channel", "channel", None


def _comparable(channel: str, peer: Peer) -> Peer:
    """Networks disagree on what is a group and what a channel, so a binding for one covers the other."""
    direct = peer.kind == "direct"
    return Peer("direct" if direct else "group", ids.peer_id(channel, peer.id, direct=direct))
