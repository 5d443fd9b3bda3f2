"""Who gets in, who may use commands, and when an agent is being spoken to. Nothing here has a side effect."""

import re
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, cast

from supervisor.base.chat_events import Incoming, Person
from supervisor.config.accounts.network import Entry
from supervisor.config.accounts.people import People, direct_entries, is_among, is_named
from supervisor.config.accounts.settings import AccountSettings
from supervisor.config.people.household import HouseholdMember
from supervisor.config.routing import ids
from supervisor.config.schema.agents import AgentConfig
from supervisor.config.schema.channels import Ids, MentionScope
from supervisor.config.schema.session import SendMatch, SendPolicy

UNPAIRED = "they have not been paired"
_PATTERN_SECONDS = 0.05


@dataclass
class InboundContext:
    """One message, as its account's rules see it."""

    account: AccountSettings
    people: People
    message: Incoming

    @property
    def is_direct(self) -> bool:
        return self.message.chat.kind == "direct"

    @cached_property
    def entries(self) -> list[Entry] | None:
        if self.is_direct:
            return direct_entries(self.account, self.message.sender.id)
        return self.account.network.entries(self.account.config, self.message.chat)

    def setting(self, name: str, otherwise: Any = None) -> Any:
        """From the most particular entry that sets it."""
        values = (getattr(entry, name) for _, entry in reversed(self.entries or ()))
        return next((value for value in values if value is not None), otherwise)

    def refusal(self, person: Person | None = None) -> str | None:
        """Why the sender, or another person in the same chat, is not heard. It names the key to change."""
        person = person or self.message.sender
        if self.people.household.is_blocked(self._identify(person)):
            return "they have been removed (clawherd.blocked)"
        if self.setting("enabled") is False:
            return "the config disables this chat"
        bots = self.setting("allow_bots", self.account.config.allow_bots)
        if person.is_bot and not (self.is_direct or self.message.mentions_me if bots == "mentions" else bots):
            return "it is a bot (allowBots)"
        return self._direct_refusal(person) if self.is_direct else self._group_refusal(person)

    @property
    def is_owner(self) -> bool:
        return self._identify(self.message.sender).role == "owner"

    @property
    def is_let_in_by_id(self) -> bool:
        """In a direct chat, by something other than the account's own list."""
        own_list = self.account.people(self.setting("allow_from"))
        return self.is_direct and (
            self.message.sender.is_self or is_named(own_list, self.account.channel, self.message.sender)
        )

    @property
    def may_command(self) -> bool:
        channel, sender = self.account.channel, self.message.sender
        by_channel = self.account.root.commands.allow_from or {}
        if (listed := by_channel.get(channel, by_channel.get(ids.ANY))) is not None:
            return is_among(self.account.people(listed), channel, sender)
        if self.is_direct or self.is_owner or sender.is_self or self._has_role(sender):
            return True
        return is_among(self._group_senders, channel, sender) or is_named(self.account.allow_from, channel, sender)

    @property
    def requires_mention(self) -> bool:
        return self.setting("require_mention", self.account.config.require_mention) is not False

    def mentions(self, agent: AgentConfig) -> bool:
        message = self.message
        if message.mentions_me or (message.quote and message.quote.from_me):
            return True
        scope, chat = self.account.config.mention_patterns or MentionScope(), message.chat
        here = {chat.id, chat.former_id, f"{chat.id}:topic:{chat.thread_id}"}
        if here & set(map(str, scope.deny_in)) or (scope.mode == "deny" and not here & set(map(str, scope.allow_in))):
            return False
        return any(_matches(pattern, message.text) for pattern in self._patterns(agent))

    def _patterns(self, agent: AgentConfig) -> tuple[str, ...]:
        for patterns in (agent.group_chat.mention_patterns, self.account.root.messages.group_chat.mention_patterns):
            if patterns is not None:
                return patterns
        name = (agent.identity.name or "").strip()
        return (rf"(?<![^\W\p{{Han}}\p{{Hiragana}}\p{{Katakana}}]){re.escape(name)}(?![a-z\d])",) if name else ()

    def _direct_refusal(self, person: Person) -> str | None:
        account, policy = self.account, self.account.dm_policy
        if policy == "disabled":
            return "direct chats are disabled (dmPolicy)"
        own_list = self.setting("allow_from")
        admitted = self.people.admitted[account.channel, account.id] if own_list is None else account.people(own_list)
        if person.is_self or is_among(admitted, account.channel, person):
            return None
        return UNPAIRED if policy == "pairing" and own_list is None else "they are not in allowFrom"

    def _group_refusal(self, person: Person) -> str | None:
        account = self.account
        usual = account.config.group_policy or account.root.channels.defaults.group_policy or "allowlist"
        if (policy := self.setting("group_policy", usual)) == "disabled":
            return "groups are disabled (groupPolicy)"
        if self.entries is None or (policy == "allowlist" and account.network.lists_rooms and not self.entries):
            return "the config does not list this chat"
        chat_has_list = self.setting("allow_from") is not None or self.setting("roles")
        if policy == "open" and not chat_has_list:
            return None
        senders = self._group_senders
        if person.is_self or self._has_role(person) or is_among(senders, account.channel, person):
            return None
        # A list can come to nobody, as when its access group has no member on this network. It is still a list.
        is_closed = chat_has_list or (self._group_list and not senders)
        if account.network.admits_whole_group(account.config, self.message.chat, senders) and not is_closed:
            return None
        return f"they are not in {'the list of this chat' if chat_has_list else 'groupAllowFrom'}"

    @cached_property
    def _group_senders(self) -> frozenset[str]:
        return self.account.people(self._group_list)

    @property
    def _group_list(self) -> Ids | None:
        """As it is written. Pairing lets nobody into a group."""
        account = self.account
        if (own_list := self.setting("allow_from")) is not None or self.setting("roles"):
            return cast(Ids | None, own_list)
        if account.config.group_allow_from or account.network.lists_rooms:
            return account.config.group_allow_from
        return account.allow_list

    def _has_role(self, person: Person) -> bool:
        return any(str(role).removeprefix("role:") in person.roles for role in self.setting("roles", ()))

    def _identify(self, person: Person) -> HouseholdMember:
        known_as = filter(None, (person.id, person.phone, *person.other_ids))
        return self.people.household.identify(self.account.channel, known_as)


def may_send(policy: SendPolicy, session_key: str, channel: str, chat_kind: str | None) -> bool:
    """`session.sendPolicy`. A rule that denies wins."""
    key = session_key.lower()

    def covers(match: SendMatch) -> bool:
        prefix = (match.key_prefix or "").lower()
        return (
            (match.channel or channel).lower() == channel
            and {"dm": "direct"}.get(match.chat_type or "", match.chat_type) in (None, chat_kind)
            and (key.startswith(prefix) or key.split(":", 2)[-1].startswith(prefix))
            and key.startswith((match.raw_key_prefix or "").lower())
        )

    actions = {rule.action for rule in policy.rules if covers(rule.match)}
    return "deny" not in (actions or {policy.default})


def _matches(pattern: str, text: str) -> bool:
    """A pattern that is malformed, or too slow on this text, matches nothing."""
    import regex

    with suppress(regex.error, TimeoutError):
        return bool(regex.search(pattern, text, regex.IGNORECASE, timeout=_PATTERN_SECONDS))
    return False
