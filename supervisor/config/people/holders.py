"""The people and groups that the config knows, by the keys under which their things are stored."""

from supervisor.base.envelope import Principal
from supervisor.config.people.access import group_named
from supervisor.config.people.household import Household
from supervisor.config.schema.people import GroupConfig
from supervisor.config.settings import Settings


def configured_groups(settings: Settings) -> dict[Principal, GroupConfig]:
    entries = settings.config.clawherd.groups.items()
    return {group: entry for key, entry in entries if (group := group_named(key))}


def holder_names(household: Household) -> dict[str, str]:
    """It lacks those whom the config does not name. Their keys are readable, and can stand in."""
    groups = {group.key: f"group {group.id}" for group in configured_groups(household.settings)}
    return groups | {person.key: person.label for person in (*household.everybody, household.first_owner)}
