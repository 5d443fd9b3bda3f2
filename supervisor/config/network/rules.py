"""Where a run may connect. The same rules judge its commands, `web_fetch`, the browser and MCP servers."""

from collections.abc import Collection

from supervisor.config.ids import normalize_agent_id
from supervisor.config.network.attempts import NetworkRules
from supervisor.config.network.hosts import is_local_name, parse_rule
from supervisor.config.people.access import Access, group_config
from supervisor.config.people.household import Household
from supervisor.config.policy.overlay import overlay
from supervisor.config.schema.network import NetworkConfig
from supervisor.config.settings import AgentSettings, Settings


def agent_network(settings: Settings, agent: AgentSettings) -> NetworkConfig:
    sections = filter(None, (settings.config.clawherd.defaults.network, agent.own.network))
    return overlay(NetworkConfig(), *sections)


def owners_rules(settings: Settings, agent: AgentSettings) -> NetworkRules:
    return rules_of(agent_network(settings, agent), f"clawherd.agents.{agent.id}.network")


def rules_of(config: NetworkConfig, key: str) -> NetworkRules:
    """`key` is where `config` stands."""
    return _opening(NetworkRules(config.mode or "public", (), (), f"{key}.allow", f"{key}.mode"), config.allow or ())


def resolve_rules(household: Household, agent: AgentSettings, access: Access, *, as_owners: bool) -> NetworkRules:
    """Others have the agent's mode and the public part of its list. `as_owners` gives them the rest too."""
    settings, principal = household.settings, access.principal
    rules = owners_rules(settings, agent)
    if access.is_groups:
        entry = group_config(settings, principal)
        named, key = entry and entry.network, f'clawherd.groups["{principal.id}"]'
    else:
        person = household.person(principal.id) if principal.id else household.first_owner
        named, key = person.config.network, f"clawherd.people.{person.name or 'NAME'}"
    if not (access.is_owners or as_owners):
        is_dedicated = household.is_dedicated(agent.id)
        shared = _written_for(settings, agent) if is_dedicated else NetworkConfig()
        rules = NetworkRules(
            "public" if rules.mode == "open" and shared.mode != "open" else rules.mode,
            listed=(*rules.opened, *rules.listed),
            allow_key=rules.allow_key if is_dedicated else f"{key}.network.allow",
            mode_key=rules.mode_key,
        )
        rules = _opening(rules, shared.allow or ())
    return _opening(rules, (named and named.allow) or ())


def _opening(rules: NetworkRules, entries: Collection[str]) -> NetworkRules:
    """On an allow list, a wildcard for a public domain opens nothing private: strangers may have names under it."""

    def is_public_only(entry: str) -> bool:
        rule = parse_rule(entry)
        return rules.mode == "allowlist" and rule.is_wildcard and not is_local_name(rule.name or "")

    listed = list(filter(is_public_only, entries))
    return rules.adding([entry for entry in entries if entry not in listed], listed)


def _written_for(settings: Settings, agent: AgentSettings) -> NetworkConfig:
    """What the agent's own entry says, without the defaults."""
    entries = settings.config.clawherd.agents.items()
    found = (entry.network for name, entry in entries if normalize_agent_id(name) == agent.id and entry.network)
    return next(found, NetworkConfig())
