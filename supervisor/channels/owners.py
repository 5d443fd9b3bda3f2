"""The owners' direct chats, for notices about the gateway itself."""

from contextlib import suppress

from supervisor.base.errors import UserError
from supervisor.channels.mailbox.records import Destination
from supervisor.channels.sending import destination_of
from supervisor.config.accounts.settings import find_account
from supervisor.config.people.household import Household


def owner_chats(household: Household) -> list[Destination]:
    """One for each owner, on the first of their networks that is set up."""
    return [chat for owner in household.owners if (chat := _first_chat(household, owner.ids))]


def _first_chat(household: Household, full_ids: tuple[str, ...]) -> Destination | None:
    for full_id in full_ids:
        with suppress(UserError):
            account = find_account(household.settings, full_id.partition(":")[0])
            return destination_of(account, household.as_written(full_id))
    return None
