"""Changes to who is in the household, made to a draft of the config. Pairing files are the caller's to change."""

import re
from collections.abc import Iterator
from typing import Any

from supervisor.base.envelope import Role
from supervisor.base.errors import UserError
from supervisor.config.accounts.network import network_named
from supervisor.config.editing.editor import APPEND, REMOVE, ConfigDraft, KeyPath
from supervisor.config.people.access import group_named
from supervisor.config.people.household import Household, HouseholdMember
from supervisor.config.people.identities import full_id, ids_of_entry
from supervisor.config.problems import suggestion
from supervisor.config.routing import ids
from supervisor.config.settings import Settings

_PEOPLE = ("clawherd", "people")
_BLOCKED = ("clawherd", "blocked")
_OWNERS = ("commands", "ownerAllowFrom")
_NAME = re.compile(r"[^\W_][\w .'-]{0,59}")
_SENDER_LISTS = ("allowFrom", "groupAllowFrom", "users", "approvers")


def typed_id(household: Household, typed: str) -> str:
    """`channel:id` as the config should hold it. The channel may be left out where there is only one."""
    channel, rest = ids.split_channel(typed)
    networks = household.settings.config.channels.networks
    if not channel and len(networks) != 1:
        raise UserError(f"{typed[:60]!r} needs its channel, as in telegram:123456789; /whoami in the chat shows the id")
    network = network_named(channel or networks[0])
    sender = ids.peer_id(network.name, rest, direct=True)
    if sender in ("", ids.ANY):
        raise UserError(f"{typed[:60]!r} is not one person's id")
    if advice := network.doubt_sender(ids.person_id(network.name, sender)):
        raise UserError(f"{typed[:60]!r} matches nobody: {advice}")
    return f"{network.name}:{sender}"


def person_with(household: Household, written_id: str) -> HouseholdMember:
    channel, _, sender = written_id.partition(":")
    return household.identify(channel, [sender])


def find_person(household: Household, typed: str) -> HouseholdMember:
    """Somebody whom the household knows, by their name or one of their ids."""
    if person := household.named(typed):
        return person
    wanted = set(ids_of_entry(household.settings.config, typed))
    found = [person for person in household.everybody if wanted.intersection(person.ids)]
    if len(found) > 1:
        raise UserError(f"{typed[:60]!r} is an id on several channels; put the channel first, as in {found[0].ids[0]}")
    if not found:
        hint = suggestion(typed, [person.label for person in household.everybody])
        raise UserError(f"nobody is called {typed[:60]!r}{hint or '; `clawherd people list` shows who is in'}")
    return found[0]


class PeopleEditor:
    """`household` is the one from before the changes."""

    def __init__(self, draft: ConfigDraft, household: Household) -> None:
        self._draft = draft
        self._household = household
        self._config = household.settings.config

    def keep_implied_owner(self) -> None:
        """Write down an owner who is one only for having been the first, before anybody joins them."""
        if not self._config.commands.owner_allow_from:
            implied = [person for person in self._household.owners if person.config.role is None]
            for person in implied:
                self._draft.change((*_OWNERS, APPEND), self._household.as_written(person.ids[0]))

    def entry_of(self, person: HouseholdMember, name: str | None = None, written_id: str | None = None) -> KeyPath:
        """Their place in `clawherd.people`, which is made, or renamed, as needed."""
        people = self._written(_PEOPLE) or {}
        old = next((key for key in people if key.strip() == person.name), None)
        if name and name != old:
            self._check_name(name, person)
        new = name or old or person.name or person.ids[0].replace(":", "-")
        if new != old:
            entry = people.get(old) or {"ids": self._spelled(person, written_id)}
            self._draft.change((*_PEOPLE, new), entry)
            if old:
                self._draft.change((*_PEOPLE, old), REMOVE)
                self._replace_guardian(old, new)
        return (*_PEOPLE, new)

    def set_role(
        self, person: HouseholdMember, role: Role, entry: KeyPath | None = None, written_id: str | None = None
    ) -> None:
        """Owners are also listed in `commands.ownerAllowFrom`, which is where OpenClaw looks for them."""
        if role == "owner" and not self._positions(_OWNERS, person):
            self._draft.change((*_OWNERS, APPEND), self._spelled(person, written_id)[0])
        elif role != "owner":
            self._strike(_OWNERS, person)
        # Without an entry, somebody who is let in is a member, or an owner for being the only one.
        is_usual = role == "owner" or (role == "member" and person.role != "owner" and not self._household.is_empty)
        if entry or person.config.role or not is_usual:
            self._draft.change((*(entry or self.entry_of(person, None, written_id)), "role"), role)

    def entry_of_group(self, typed: str) -> KeyPath:
        """Its place in `clawherd.groups`, under the spelling that it has there."""
        if not (group := group_named(typed)):
            raise UserError("a group is named by its channel and its id, as in telegram:-100123")
        written = (key for key in self._config.clawherd.groups if group_named(key) == group)
        return ("clawherd", "groups", next(written, typed))

    def set_all(self, entry: KeyPath, values: dict[str, str | float]) -> None:
        """An empty value clears its key. A guardian who has no entry yet is given one."""
        for key, value in values.items():
            if key == "guardian" and value:
                value = str(self.entry_of(find_person(self._household, str(value)))[-1])
            self._draft.change((*entry, key), value or REMOVE)

    def link(self, entry: KeyPath, role: Role, other: HouseholdMember, written_id: str | None = None) -> None:
        """Make `other` the person at `entry`, who has `role`. That one keeps their space, if they were ever let in."""
        if other.name:
            raise UserError(f"{other.ids[0]} is {other.name}; remove them first if they are the same person")
        if other.role == "owner" != role:
            raise UserError(f"{other.ids[0]} is an owner's, so {entry[-1]} must be an owner first")
        for each in self._spelled(other, written_id):
            self._draft.change((*entry, "ids", APPEND), each)
        self._household.record.seen.sort(key=lambda each: each in other.ids)

    def unlink(self, person: HouseholdMember, written_id: str) -> None:
        """The space and the main session stay with the earliest id, so that one cannot be taken away."""
        channel, _, sender = written_id.partition(":")
        if (unlinked := full_id(channel, sender)) not in person.ids[1:]:
            raise UserError(f"{written_id} is not a further id of {person.label}, whose first is {person.ids[0]}")
        alone = HouseholdMember("", person.role, ids=(unlinked,))
        for table, leaf in ((_PEOPLE, ("ids",)), (("session", "identityLinks"), ())):
            for name in self._written(table) or {}:
                self._strike((*table, name, *leaf), alone)
        record = self._household.record
        record.linked = [each for each in record.linked or () if each != unlinked]

    def settings(self) -> Settings:
        return self._draft.settings()

    def admit(self, written_id: str, key: KeyPath) -> None:
        """Add an id to an account's `allowFrom`, at `key`."""
        self._draft.change((*key, APPEND), written_id.partition(":")[2])

    def unblock(self, person: HouseholdMember) -> None:
        self._strike(_BLOCKED, person)

    def remove(self, person: HouseholdMember) -> None:
        """Take them off every list. A list that names only them stays, since an empty one can mean anybody.

        So does their entry in `session.identityLinks`, after which their conversations are named.
        """
        for name in list(self._written(_PEOPLE) or {}):
            if name.strip() == person.name:
                self._draft.change((*_PEOPLE, name), REMOVE)
                self._replace_guardian(name, None)
        self._strike(_OWNERS, person)
        record = self._household.record
        for each in person.ids:
            record.also_admitted.pop(each, None)
        for key, channel in list(self._sender_lists()):
            is_pairing_list = key[-1] == "allowFrom" and self._takes_pairings(key)
            if is_pairing_list or len(self._positions(key, person, channel)) < len(self._written(key)):
                self._strike(key, person, channel)

    def block(self, person: HouseholdMember) -> None:
        self.unblock(person)
        for each in person.ids:
            self._draft.change((*_BLOCKED, APPEND), self._household.as_written(each))

    def _spelled(self, person: HouseholdMember, written_id: str | None) -> list[str]:
        """Their ids, with the one that was just typed or seen in its own case."""
        typed = {written_id.lower(): written_id} if written_id else {}
        return [typed.get(each) or self._household.as_written(each) for each in person.ids]

    def _takes_pairings(self, key: KeyPath) -> bool:
        """Whether it is the list of a channel that has no groups and pairs strangers, which is safe to leave empty."""
        section = self._written(key[:-1])
        is_for_groups = any(name in section for name in ("groups", "groupPolicy", "guilds", "channels", "rooms"))
        return len(key) == 3 and key[0] == "channels" and "dmPolicy" not in section and not is_for_groups

    def _check_name(self, name: str, person: HouseholdMember) -> None:
        if not _NAME.fullmatch(name):
            raise UserError(f"{name[:60]!r} cannot be a name: use up to 60 letters, digits, spaces, dots and hyphens")
        if (other := self._household.named(name)) and other.key != person.key:
            raise UserError(f"somebody else is called {other.name}; `clawherd people link` gives them another id")

    def _replace_guardian(self, old: str, new: str | None) -> None:
        for name, entry in (self._written(_PEOPLE) or {}).items():
            if str(entry.get("guardian", "")).lower() == old.lower():
                self._draft.change((*_PEOPLE, name, "guardian"), new or REMOVE)

    def _sender_lists(self) -> Iterator[tuple[KeyPath, str | None]]:
        """Every list of senders in the config, with the channel that its bare ids are on."""
        for channel in self._config.channels.networks:
            yield from (
                (key, channel) for key in _lists_in(("channels", channel), self._written(("channels", channel)))
            )
        by_channel = [("commands", "allowFrom"), ("tools", "elevated", "allowFrom")]
        by_channel += [("accessGroups", name, "members") for name in self._config.access_groups]
        for key in by_channel:
            for channel in self._written(key) or {}:
                yield (*key, channel), None if channel == ids.ANY else channel

    def _strike(self, key: KeyPath, person: HouseholdMember, channel: str | None = None) -> None:
        if positions := self._positions(key, person, channel):
            self._draft.remove_items(key, positions)

    def _positions(self, key: KeyPath, person: HouseholdMember, channel: str | None = None) -> list[int]:
        def names_them(entry: str | int) -> bool:
            named = [full_id(channel, entry)] if channel else ids_of_entry(self._config, entry)
            return any(each in person.ids for each in named)

        return [position for position, entry in enumerate(self._written(key) or ()) if names_them(entry)]

    def _written(self, key: KeyPath) -> Any:
        value: Any = self._draft.written()
        for step in key:
            value = value.get(step) if isinstance(value, dict) else None
        return value


def _lists_in(key: KeyPath, value: object) -> Iterator[KeyPath]:
    if isinstance(value, dict):
        for name, inner in value.items():
            if name in _SENDER_LISTS and isinstance(inner, list):
                yield (*key, name)
            else:
                yield from _lists_in((*key, name), inner)
