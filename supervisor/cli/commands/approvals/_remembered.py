"""What "always" has allowed, as `get` shows them and `revoke` finds them."""

from supervisor.config.accounts.people import People
from supervisor.config.grants import GRANT_VERBS, read_grants
from supervisor.config.people.holders import holder_names
from supervisor.config.settings import Settings
from supervisor.features.approvals.store import read_store


def remembered_commands(settings: Settings) -> list[dict[str, str]]:
    names = holder_names(People(settings).household)
    commands = [(each, each.text) for each in read_store(settings.paths).remembered]
    opened = [(each, f"({GRANT_VERBS[each.kind]} {each.target})") for each in read_grants(settings.paths)]
    return [
        {"id": each.id, "agentId": each.agent_id, "for": names.get(each.holder, each.holder), "command": text}
        for each, text in commands + opened
    ]
