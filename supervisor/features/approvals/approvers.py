"""Who may answer a request for approval from a chat, and in which chats they are asked."""

import re
from collections.abc import Iterator
from contextlib import suppress

from supervisor.base.envelope import Origin
from supervisor.base.errors import UserError
from supervisor.channels.mailbox.records import Destination
from supervisor.channels.sending import destination_of
from supervisor.config.accounts.people import People, approval_rules
from supervisor.config.accounts.settings import AccountSettings, resolve_accounts
from supervisor.config.ids import normalize_agent_id
from supervisor.config.people.access import speaker_of
from supervisor.config.people.household import Household
from supervisor.config.policy.senders import sender_rank
from supervisor.config.routing import ids
from supervisor.config.schema.channels import ExecApprovals
from supervisor.features.approvals.requests import Approval


def may_answer(household: Household, origin: Origin, approval: Approval) -> bool:
    """A channel's own approvers, or else the owners. Only an owner answers a request of their own."""
    rules, speaker = approval_rules(household.settings, origin), speaker_of(household, origin)
    if not speaker or speaker.key == approval.asker_key:
        return False
    if rules.enabled is False or not _passes_filters(rules, approval):
        return False
    if rules.approvers:
        return any(sender_rank(entry, origin) is not None for entry in rules.approvers)
    return speaker.role == "owner"


def approver_chats(people: People, approval: Approval, asked_in: Origin) -> dict[str, Destination]:
    """One direct chat for each person who may answer, by their key.

    It is on an account that admits them if there is one, and among those on the one that the request came from.
    """
    settings, household = people.settings, people.household
    ranked = []
    for account in resolve_accounts(settings.config, settings.environ).values():
        admitted = people.admitted.get((account.channel, account.id), ())
        for target in _candidates(household, account) if account.enabled else ():
            sender = ids.person_id(account.channel, target)
            if may_answer(household, Origin(account.channel, account.id, sender_id=sender), approval):
                is_admitted = sender in admitted or ids.ANY in admitted
                is_near = (account.channel, account.id) == (asked_in.channel, asked_in.account_id)
                with suppress(UserError):
                    chat = destination_of(account, target)
                    ranked.append(((not is_admitted, not is_near), household.identify(account.channel, [sender]), chat))
    chats: dict[str, Destination] = {}
    for _, person, chat in sorted(ranked, key=lambda each: each[0]):
        chats.setdefault(person.key, chat)
    return chats


def _candidates(household: Household, account: AccountSettings) -> Iterator[str]:
    """The owners and the listed approvers that the account may be able to write to, as targets."""
    for owner in household.owners:
        yield from (household.as_written(each) for each in owner.ids if each.startswith(f"{account.channel}:"))
    listed = account.config.exec_approvals.approvers if account.config.exec_approvals else None
    yield from (re.sub(r"^(id|e164):", "", str(entry).strip()) for entry in listed or () if entry != ids.ANY)


def _passes_filters(rules: ExecApprovals, approval: Approval) -> bool:
    if rules.agent_filter and approval.agent_id not in map(normalize_agent_id, rules.agent_filter):
        return False
    return not rules.session_filter or any(_occurs(pattern, approval.session_key) for pattern in rules.session_filter)


def _occurs(pattern: str, text: str) -> bool:
    """As it is written, or as a regular expression."""
    try:
        return pattern in text or bool(re.search(pattern, text))
    except re.error:
        return False
