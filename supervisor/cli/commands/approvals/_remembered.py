"""The commands that "always" has allowed, as `get` shows them and `revoke` finds them."""

from supervisor.config.accounts.people import People
from supervisor.config.settings import Settings
from supervisor.features.approvals.store import read_store


def remembered_commands(settings: Settings) -> list[dict[str, str]]:
    """A group, and somebody who has been removed, are named by the key of their space."""
    household = People(settings).household
    names = {person.key: person.label for person in (*household.everybody, household.first_owner)}
    return [
        {"id": each.id, "agentId": each.agent_id, "for": names.get(each.holder, each.holder), "command": each.text}
        for each in read_store(settings.paths).remembered
    ]
