"""The keys that an agent has for a provider, in the order in which they are tried."""

import re
import time
from collections.abc import Iterator
from pathlib import Path

import msgspec

from supervisor.config.ids import DEFAULT_AGENT
from supervisor.config.models.auth_stores import StoredProfile, stored_profiles
from supervisor.config.models.specs import provider_config, provider_row
from supervisor.config.problems import Problem, SecretUnavailable, warning
from supervisor.config.schema.agents import AgentConfig
from supervisor.config.schema.root import Config
from supervisor.config.secrets import Vault
from supervisor.config.settings import Credential


class Keyring:
    def __init__(self, config: Config, vault: Vault) -> None:
        self._config = config
        self._vault = vault
        self._stores: dict[Path, dict[str, StoredProfile]] = {}
        self.warnings: list[Problem] = []

    def credentials(self, agent: AgentConfig, provider: str) -> tuple[Credential, ...]:
        """`auth.order` stands alone, and so does a key in the config. The other profiles serve only when pinned."""
        profiles = dict(self._profiles(agent, provider))
        if order := self._config.auth.order.get(provider):
            tried = [profiles[name] for name in order if name in profiles] or self.shared(provider)
        elif written := self._written_key(provider):  # OpenClaw also writes a profile's id there.
            tried = [profiles[written]] if written in profiles else self.shared(provider)
        else:
            names = sorted(profiles, key=lambda name: name not in self._config.auth.profiles)
            tried = [*(profiles[name] for name in names), *self.shared(provider)]
        spare = (msgspec.structs.replace(key, pinned_only=True) for key in profiles.values() if key not in tried)
        return (*tried, *spare)

    def shared(self, provider: str) -> list[Credential]:
        """The config's key, or else those in the environment."""
        if (key := self._written_key(provider)) and key not in self._config.auth.profiles:
            return [Credential(f"models.providers.{provider}.apiKey", key)]
        environ = self._vault.environ
        found: dict[str, Credential] = {}
        for variable in provider_row(provider).key_variables:
            numbered = sorted(name for name in environ if re.fullmatch(rf"{variable}_\d+", name))
            for name in (f"{variable}S", variable, *numbered):
                keys = re.findall(r"[^\s,;]+", environ.get(name, ""))
                for number, key in enumerate(keys, 1):
                    found.setdefault(key, Credential(f"{name} #{number}" if len(keys) > 1 else name, key))
        return list(found.values())

    def _written_key(self, provider: str) -> str | None:
        key = provider_config(self._config, provider).api_key
        # OpenClaw writes the name of the provider's variable where it leaves the key out.
        return None if key in provider_row(provider).key_variables else key

    def _profiles(self, agent: AgentConfig, provider: str) -> Iterator[tuple[str, Credential]]:
        paths = self._vault.paths
        own = self._store(paths.expand(agent.agent_dir) if agent.agent_dir else paths.agent_dir(agent.id))
        inherited = self._store(paths.agent_dir(DEFAULT_AGENT))
        for name, profile in (own | {name: inherited[name] for name in inherited if name not in own}).items():
            if profile.provider.strip().lower() == provider:
                try:
                    yield name, Credential(name, self._key_of(profile), bearer=profile.type == "token")
                except SecretUnavailable as error:
                    self.warnings.append(warning(f"auth.profiles.{name}", f"is not used: {error}"))

    def _key_of(self, profile: StoredProfile) -> str:
        if profile.type not in ("api_key", "token"):
            raise SecretUnavailable(f"clawherd has no {profile.type} sign-in; use an API key")
        if profile.expires and profile.expires < time.time() * 1000:
            raise SecretUnavailable("its token has expired")
        if not (written := profile.key_ref or profile.token_ref or profile.key or profile.token):
            raise SecretUnavailable("it holds no key")
        return self._vault.secret(written)

    def _store(self, folder: Path) -> dict[str, StoredProfile]:
        if folder not in self._stores:
            self._stores[folder] = {}
            try:
                self._stores[folder] = stored_profiles(folder)
            except SecretUnavailable as error:
                self.warnings.append(warning("auth", str(error)))
        return self._stores[folder]
