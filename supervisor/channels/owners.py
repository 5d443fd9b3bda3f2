"""The direct chats of owners and others, for what the gateway sends unasked."""

from contextlib import suppress

from supervisor.base.errors import UserError
from supervisor.channels.mailbox.records import Destination
from supervisor.channels.sending import destination_of
from supervisor.config.accounts.settings import find_account
from supervisor.config.people.household import Household, HouseholdMember


def owner_chats(household: Household) -> list[Destination]:
    """One for each owner, on the first of their networks that is set up."""
    return [chat for owner in household.owners if (chat := direct_chat(household, owner))]


def direct_chat(household: Household, person: HouseholdMember, preferred: str | None = None) -> Destination | None:
    """On the channel `preferred` if they have an id there, and through an account that admits them if one does."""
    admitting = list(household.accounts_admitting(person))
    for full_id in sorted(person.ids, key=lambda each: each.partition(":")[0] != preferred):
        channel = full_id.partition(":")[0]
        accounts = [account for network, account, _ in admitting if network == channel]
        with suppress(UserError):
            account = find_account(household.settings, channel)
            if accounts and account.id not in accounts:
                account = find_account(household.settings, channel, accounts[0])
            return destination_of(account, household.as_written(full_id))
    return None
