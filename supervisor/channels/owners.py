"""The owners' direct chats, for notices about the gateway itself."""

from contextlib import suppress

from supervisor.base.errors import UserError
from supervisor.channels.mailbox.records import Destination
from supervisor.channels.sending import destination_of
from supervisor.config.accounts.settings import find_account
from supervisor.config.routing import ids
from supervisor.config.settings import Settings


def owner_chats(settings: Settings) -> list[Destination]:
    """From `commands.ownerAllowFrom`. An id that names no network counts only while there is just one."""
    chats: list[Destination] = []
    for owner in map(str, settings.config.commands.owner_allow_from or ()):
        with suppress(UserError):
            account = find_account(settings, ids.split_channel(owner)[0])
            chats += (destination_of(account, person) for person in account.people((owner,)) - {ids.ANY})
    return list(dict.fromkeys(chats))
