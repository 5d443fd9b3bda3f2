"""From the decoded config to what the gateway acts on."""

import msgspec

from supervisor.config.agents import agent_entries, agent_settings, default_agent, workspace_of
from supervisor.config.http import http_settings
from supervisor.config.schema.root import Config
from supervisor.config.secrets import Vault
from supervisor.config.settings import AgentSettings, Settings
from supervisor.models.providers import provider_settings
from supervisor.models.references import References


def resolve(config: Config, vault: Vault, files: tuple[str, ...]) -> Settings:
    entries = agent_entries(config)
    default = default_agent(entries.values())
    agents = {
        entry.id: agent_settings(config, vault.paths, entry, path, workspace_of(config, vault.paths, entry, default))
        for path, entry in entries.items()
    }
    providers = {name: provider_settings(config, name, vault.environ) for name in _named_providers(config, agents)}
    http = http_settings(config.gateway, vault.environ)
    secrets = {*vault.values, http.secret, *(provider.api_key for provider in providers.values())}
    settings = Settings(vault.paths, config, agents, default, providers, http, files, environ=dict(vault.environ))
    return msgspec.structs.replace(settings, secrets=frozenset(filter(None, secrets)))


def _named_providers(config: Config, agents: dict[str, AgentSettings]) -> list[str]:
    names = [*config.models.providers, *(profile.provider for profile in config.auth.profiles.values())]
    for agent in agents.values():
        names += [model.provider for model in agent.models]
        names += [ref.provider for ref in References(config, agent.config).entries]
    return list(dict.fromkeys(name.strip().lower() for name in names))
