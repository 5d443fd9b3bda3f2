"""Which agents a config has, and which is the default."""

from collections.abc import Collection

import msgspec

from supervisor.config.ids import DEFAULT_AGENT, normalize_agent_id
from supervisor.config.problems import ConfigError, Problem
from supervisor.config.schema.agents import AgentConfig
from supervisor.config.schema.root import Config

# The key path of an agent that has no entry.
IMPLIED = "agents.defaults"
MAX_AGENTS = 256


def agent_entries(config: Config) -> list[tuple[str, AgentConfig]]:
    """Each agent's key path, and its entry with the id normalised."""
    agents = config.agents
    if agents.list and agents.entries:
        raise ConfigError([Problem("agents.entries", "agents.list is set too; keep the agents in one of the two")])
    written = [(f"agents.list.{index}", entry.id, entry) for index, entry in enumerate(agents.list)]
    written += [(f"agents.entries.{name}", name, entry) for name, entry in agents.entries.items()]
    if not written:
        # As in OpenClaw, a binding then makes the agent that it names.
        names = (DEFAULT_AGENT, *(normalize_agent_id(binding.agent_id) for binding in config.bindings))
        written = [(IMPLIED, name, AgentConfig()) for name in dict.fromkeys(names) if name]
    if len(written) > MAX_AGENTS:
        raise ConfigError([Problem("agents", f"there are more agents than the limit of {MAX_AGENTS}")])
    entries = []
    taken: dict[str, str] = {}
    for path, name, entry in written:
        if not (agent_id := normalize_agent_id(name)):
            raise ConfigError([Problem(f"{path}.id", "an agent needs an id with a letter from a to z or a digit")])
        if taken.setdefault(agent_id, path) != path:
            raise ConfigError([Problem(f"{path}.id", f'"{agent_id}" is already the id of {taken[agent_id]}')])
        entries.append((path, msgspec.structs.replace(entry, id=agent_id)))
    return entries


def default_agent(entries: Collection[AgentConfig]) -> str:
    return min(entries, key=lambda entry: not entry.default).id
