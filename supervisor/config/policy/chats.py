"""The tool lists of the group, room or direct chat that a run belongs to."""

from collections.abc import Iterator

from supervisor.base.envelope import Origin
from supervisor.config.accounts.people import chat_entries
from supervisor.config.accounts.settings import resolve_accounts
from supervisor.config.policy.filters import Filter, list_filter
from supervisor.config.policy.senders import lists_for
from supervisor.config.routing.keys import group_of
from supervisor.config.settings import Settings


def chat_filters(settings: Settings, session_key: str, origin: Origin) -> Iterator[Filter]:
    """Of a chat's entries, the most specific one that has lists for this sender, or for all, applies alone."""
    for place in _places(settings, session_key, origin):
        for key, entry in reversed(chat_entries(settings, place)):
            if found := lists_for(origin, key, entry.tools_by_sender or {}):
                yield list_filter("chat", *found)
                break
            if entry.tools is not None:
                yield list_filter("chat", f"{key}.tools", entry.tools)
                break


def _places(settings: Settings, session_key: str, origin: Origin) -> Iterator[Origin]:
    """A group's session keeps the group's limits when the terminal or a schedule starts the run."""
    group = group_of(session_key)
    if group is None or origin.is_group:
        yield origin
        return
    yield from group_origins(settings, *group, origin.account_id)


def group_origins(settings: Settings, channel: str, chat_id: str, account_id: str | None) -> Iterator[Origin]:
    """An id does not say which account a group belongs to. Without `account_id`, this gives it on each."""
    accounts = [each.id for each in resolve_accounts(settings.config, {}).values() if each.channel == channel]
    for account in [account_id] if account_id in accounts else accounts:
        yield Origin(channel, account, chat_id, is_group=True)
