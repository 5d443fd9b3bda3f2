"""Which agent answers a message, and in which session."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property

import msgspec

from supervisor.config.routing import ids, keys
from supervisor.config.routing.bindings import BindingIndex, Inbound
from supervisor.config.routing.keys import Peer
from supervisor.config.schema.bindings import DmScope
from supervisor.config.settings import Settings

# For each channel and account, the senders whose direct chats it admits. `*` among them means anyone.
Admitted = Mapping[tuple[str, str], Collection[str | int]]


class Route(msgspec.Struct, frozen=True, rename="camel"):
    agent_id: str
    session_key: str
    matched_by: str


class Router:
    """Make a new one whenever the settings, the owners or the admitted senders change."""

    def __init__(
        self, settings: Settings, owners: Sequence[str | int] | None = None, admitted: Admitted | None = None
    ) -> None:
        self._config = settings.config
        self._default_agent = settings.default_agent
        self._index = BindingIndex(settings.config.bindings)
        self._owners = (self._config.commands.owner_allow_from or ()) if owners is None else owners
        self._admitted = {
            (channel, ids.account_id(account)): {ids.person_id(channel, sender) for sender in senders}
            for (channel, account), senders in (admitted or {}).items()
        }
        self._links: dict[str, dict[str, str]] = {}

    def route(self, inbound: Inbound) -> Route:
        inbound = msgspec.structs.replace(
            inbound, channel=inbound.channel.strip().lower(), account_id=ids.account_id(inbound.account_id)
        )
        rule, matched_by = self._index.find(inbound)
        agent_id = rule.agent_id if rule else self._default_agent
        key = self._session_key(agent_id, inbound, (rule and rule.dm_scope) or self._config.session.dm_scope)
        if inbound.thread_id:
            key = keys.thread_key(key, inbound.channel, inbound.thread_id)
        return Route(agent_id, key, matched_by)

    def _session_key(self, agent_id: str, inbound: Inbound, scope: DmScope | None) -> str:
        channel, account, peer = inbound.channel, inbound.account_id or ids.DEFAULT_ACCOUNT, inbound.peer
        if peer and peer.kind != "direct":
            return keys.group_key(agent_id, channel, peer)
        if peer is None or scope == "main":
            return keys.main_key(self._config, agent_id)
        sender = ids.person_id(channel, peer.id) or "unknown"
        if scope is None and self._has_main_session(agent_id, channel, account, sender):
            return keys.main_key(self._config, agent_id)
        person = self._linked_name(channel, sender) or sender
        return keys.direct_key(agent_id, scope or "per-channel-peer", channel, account, person)

    def _has_main_session(self, agent_id: str, channel: str, account: str, sender: str) -> bool:
        if sender == ids.ANY:
            return False
        if ids.names_person(self._owners, channel, sender):
            return True
        if not self._owners and self._admitted.get((channel, account)) == {sender}:
            return True
        return self._people_reaching.get(agent_id) == {self._person(channel, sender)}

    @cached_property
    def _people_reaching(self) -> dict[str, set[str]]:
        """For each agent, everyone whose direct chats can reach it."""
        people = defaultdict(set)
        for (channel, account), senders in self._admitted.items():
            rules = [rule for rule in self._index.rules if rule.channel == channel]
            # An id in a binding may differ in case from the same id in a list of senders.
            bound = {rule.peer.id for rule in rules if rule.peer and rule.peer.kind == "direct"}
            bound = {peer for peer in bound if ids.ANY in senders or ids.person_id(channel, peer) in senders}
            for team in {None, *(rule.team for rule in rules)}:
                for sender in bound | (senders - {ids.person_id(channel, peer) for peer in bound}):
                    rule, _ = self._index.find(Inbound(channel, account, Peer("direct", sender), team_id=team))
                    person = self._person(channel, ids.person_id(channel, sender))
                    people[rule.agent_id if rule else self._default_agent].add(person)
        return people

    def _person(self, channel: str, sender: str) -> str:
        """Equal for one person's ids on several channels, where `identityLinks` says that they are."""
        name = self._linked_name(channel, sender)
        return f"linked:{name}" if name else f"{channel}:{sender}"

    def _linked_name(self, channel: str, sender: str) -> str | None:
        if channel not in self._links:
            links = reversed(self._config.session.identity_links.items())  # the first listed wins
            self._links[channel] = {
                ids.person_id(channel, entry): name.strip() for name, entries in links for entry in entries
            }
        return self._links[channel].get(sender)
