"""What of the owners' a run may use: MCP tools, skills' keys, browser logins and private addresses.

The config shares one by naming it in the lists of a person, a group or a dedicated agent.
"""

from collections.abc import Iterator

import msgspec

from supervisor.base.envelope import Origin, Principal
from supervisor.config.people.access import Access
from supervisor.config.people.household import Household, HouseholdMember
from supervisor.config.policy.catalog import MCP_TOOLS, tool_names
from supervisor.config.policy.filters import Filter, list_filter
from supervisor.config.policy.senders import entries_by_id
from supervisor.config.routing import ids
from supervisor.config.schema.tools import ToolLists
from supervisor.config.settings import AgentSettings, Settings


class Sharing(msgspec.Struct, frozen=True):
    """The default is that of an owner with no lists of their own."""

    is_owners: bool = True
    filters: tuple[Filter, ...] = ()  # for `decide_tools`
    named_tools: frozenset[str] = frozenset()
    named_skills: frozenset[str] = frozenset()
    skill_limit: frozenset[str] | None = None  # the only skills that the run has

    def has_owners_access(self, tool: str) -> bool:
        """Whether `browser` or `web_fetch` works as it does for the owners, with their logins and addresses."""
        return self.is_owners or tool in self.named_tools

    def has_skill(self, name: str, *, has_keys: bool) -> bool:
        if self.skill_limit is not None and name not in self.skill_limit:
            return False
        return not has_keys or self.is_owners or name in self.named_skills


class _Lists(msgspec.Struct, frozen=True):
    """One place in the config that speaks of a run."""

    tools: ToolLists | None = None
    skills: tuple[str, ...] | None = None
    # It is under `*`, where a list with `browser` or `web_fetch` is a limit for strangers and gives them nothing.
    is_for_anyone: bool = False


def resolve_sharing(household: Household, agent: AgentSettings, access: Access, origin: Origin) -> Sharing:
    """It goes by the run's principal, so a job or a subagent has what its person or group has."""
    settings, principal = household.settings, access.principal
    if access.is_groups:
        places = list(_group_lists(settings, principal, origin))
        limits = _person_filter(access.speaker)
        where = f"the tools.alsoAllow of the group {principal.id}"
    else:
        person = household.person(principal.id) if principal.id else household.first_owner
        places = list(_person_lists(settings, agent, person, origin))
        limits = _person_filter(person)
        where = f"clawherd.people.{person.name or 'NAME'}.tools.alsoAllow"
    skill_lists = [frozenset(place.skills) for place in places if place.skills is not None]
    skill_limit = skill_lists[-1] if skill_lists else None
    if access.is_owners:
        return Sharing(filters=limits, skill_limit=skill_limit)

    if household.is_dedicated(agent.id):
        places.append(_Lists(agent.config.tools, agent.config.skills))
        where = f"{agent.config_path}.tools.alsoAllow"
    shared_tools = tuple(name for place in places for name in _named_tools(place))
    key = f"MCP tools are the owners' until named in {where}"
    return Sharing(
        is_owners=False,
        filters=(*limits, Filter("sharing", deny=(MCP_TOOLS,), deny_key=key, exempt=shared_tools)),
        named_tools=frozenset(name for place in places if not place.is_for_anyone for name in _named_tools(place)),
        named_skills=frozenset(name for place in places for name in place.skills or ()),
        skill_limit=skill_limit,
    )


def _named_tools(place: _Lists) -> list[str]:
    """`*` and a `group:` allow tools without naming any."""
    if not place.tools:
        return []
    entries = tool_names(place.tools.allow) + tool_names(place.tools.also_allow)
    return [entry for entry in entries if entry.strip("*") and not entry.startswith("group:")]


def _person_filter(person: HouseholdMember | None) -> tuple[Filter, ...]:
    if not (person and person.config.tools):
        return ()
    return (list_filter("person", f"clawherd.people.{person.name}.tools", person.config.tools),)


def _person_lists(
    settings: Settings, agent: AgentSettings, person: HouseholdMember, origin: Origin
) -> Iterator[_Lists]:
    """The most general first."""
    for full_id in person.ids:
        channel, _, sender = full_id.partition(":")
        as_sender = Origin(channel, sender_id=sender)
        for tools in (settings.config.tools, agent.config.tools):
            yield from map(_Lists, entries_by_id(as_sender, tools.tools_by_sender))
    if origin.sender_id and not origin.is_group:
        yield from _chat_lists(settings, origin)
    yield _Lists(person.config.tools, person.config.skills)


def _group_lists(settings: Settings, group: Principal, origin: Origin) -> Iterator[_Lists]:
    from supervisor.config.policy.chats import group_origins

    if origin.is_group and origin.chat:
        yield from _chat_lists(settings, origin)
        return
    channel, _, chat_id = (group.id or "").partition(":")
    for place in group_origins(settings, channel, chat_id, origin.account_id):
        yield from _chat_lists(settings, place)


def _chat_lists(settings: Settings, origin: Origin) -> Iterator[_Lists]:
    if origin.channel not in settings.config.channels:  # Without any, none of their code is loaded.
        return
    from supervisor.config.accounts.people import chat_entries

    for key, entry in chat_entries(settings, origin):
        yield _Lists(entry.tools, entry.skills, is_for_anyone=key.endswith(f".{ids.ANY}"))
        yield from map(_Lists, entries_by_id(origin, entry.tools_by_sender or {}))
