"""Which chats a run may write to, by whose run it is, and how its words are marked in somebody else's chat."""

import re

from supervisor.base.envelope import Origin, Principal
from supervisor.base.errors import UserError
from supervisor.channels.mailbox.records import Destination
from supervisor.config.people.access import group_config, group_principal
from supervisor.config.people.household import Household, HouseholdMember

_OWNER = "owner"
_NAME_CHARS = 40


def person_named(household: Household, target: str) -> HouseholdMember | None:
    """By their name in the config. `owner` is the first owner, unless somebody has that name."""
    person = household.named(target)
    if not person and target.lower() == _OWNER:
        person = household.first_owner
    return person if person and household.is_admitted(person) else None


def person_at(household: Household, chat: Destination) -> HouseholdMember | None:
    """The person of the household whose id the chat is addressed by."""
    person = household.identify(chat.channel, [chat.to.chat_id])
    is_known = any(each.key == person.key for each in household.everybody)
    return person if is_known and household.is_admitted(person) else None


def is_own_chat(household: Household, principal: Principal, origin: Origin, chat: Destination) -> bool:
    """Whether the chat is the one that the work was asked for in, or another of the same person's or group's."""
    source = Destination.of(origin)
    if source and source.name == chat.name:
        return True
    if principal.kind == "group":
        return group_principal(chat.channel, chat.to.chat_id).key == principal.key
    return household.identify(chat.channel, [chat.to.chat_id]).key == principal.key


def check_recipient(household: Household, principal: Principal, chat: Destination) -> None:
    """Raise `UserError` unless the principal may send to a chat that is not their own."""
    if principal.kind == "owner":
        return
    if principal.kind != "member":
        raise UserError(f"A {principal.kind}'s conversation can send only to its own chat.", "denied")
    group = group_config(household.settings, group_principal(chat.channel, chat.to.chat_id))
    if not (person_at(household, chat) or (group and group.shared)):
        names = ", ".join(known_names(household)) or "by their ids"
        raise UserError(f"A member can write only to the household ({names}) and its shared groups.", "denied")


def known_names(household: Household) -> list[str]:
    """The names that `person_named` takes."""
    names = [person.name for person in household.everybody if person.name and household.is_admitted(person)]
    return [*names, _OWNER] if household.owners and _OWNER not in names else names


def sender_label(household: Household, principal: Principal, origin: Origin) -> str:
    """The config's name for them. Anyone can choose their name on a network, so that one comes with their id."""
    person = household.person(principal.id) if principal.id else household.first_owner
    if person.name or not origin.sender_name:
        return person.label
    chosen = " ".join(re.findall(r"[^\W_]+", origin.sender_name))[:_NAME_CHARS]
    return f"{chosen} ({person.label})"


def attributed(sender: str, text: str) -> str:
    """Every line is quoted, so that none passes for the agent's own words or for another sender's."""
    return "\n".join([f"✉️ From {sender}:", *(f"> {line}" for line in text.splitlines())])
