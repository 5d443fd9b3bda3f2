"""`${VAR}` and references to secrets."""

import re
from collections.abc import Mapping

from supervisor.config.paths import Paths
from supervisor.config.problems import SecretUnavailable
from supervisor.config.schema.secrets import SecretProvider, SecretRef, SecretsConfig

# Stands for a secret that was not fetched, because nothing was going to use it.
UNFETCHED = "(not fetched)"

_VARIABLE = re.compile(r"\$(\$?)\{([A-Z_][A-Z0-9_]*)\}")
_SHORTHAND = re.compile(r"\$([A-Z][A-Z0-9_]*)")


class Vault:
    """Fetches what the config refers to, and keeps every secret that it has seen, so that logs can mask it."""

    def __init__(self, paths: Paths, environ: Mapping[str, str], *, fetches: bool) -> None:
        self.paths = paths
        self.environ = environ
        self.fetches = fetches
        self.config = SecretsConfig()
        self.values: set[str] = set()
        self.keys: set[str] = set()  # those that are no plain setting, as a header or a skill's variable can be
        self._fetched: dict[SecretRef, str] = {}

    def substitute(self, text: str) -> str:
        """`$${VAR}` stands for the text `${VAR}`."""
        return _VARIABLE.sub(lambda match: match[0][1:] if match[1] else self._variable(match[2]), text)

    def secret(self, written: str | SecretRef, *, wanted: bool = True) -> str:
        """A file is read, or a command run, only for a secret that is wanted."""
        if isinstance(written, str):
            shorthand = _SHORTHAND.fullmatch(written)
            value = self._variable(shorthand[1]) if shorthand else self.substitute(written)
            self.values.update(self.environ[name] for escape, name in _VARIABLE.findall(written) if not escape)
        elif written.source != "env" and not (wanted and self.fetches):
            return UNFETCHED
        else:
            value = self._fetched[written] = self._fetched.get(written) or self._fetch(written)
        self.values.add(value := value.strip())
        return value

    def _fetch(self, reference: SecretRef) -> str:
        name = reference.provider or self.config.defaults.get(reference.source, "default")
        provider = self.config.providers.get(name)
        if reference.source == "env" and name == self.config.defaults.get("env", "default"):
            provider = provider if provider and provider.source == "env" else SecretProvider(source="env")
        if provider is None or provider.source != reference.source:
            raise SecretUnavailable(f'secrets.providers has no "{name}" with source "{reference.source}"')
        if provider.source == "env":
            if provider.allowlist is not None and reference.id not in provider.allowlist:
                raise SecretUnavailable(f"{reference.id} is not in secrets.providers.{name}.allowlist")
            return self._variable(reference.id)
        from supervisor.config import secret_stores

        if provider.source == "file":
            return secret_stores.from_file(provider, reference.id, self.paths)
        return secret_stores.from_command(provider, name, reference.id, self.environ)

    def _variable(self, name: str) -> str:
        if value := self.environ.get(name):
            return value
        raise SecretUnavailable(f"the variable {name} is not set; export it, or add it to {self.paths.state / '.env'}")


def literal(text: str) -> str:
    """As the config must have it, so that nothing in it is taken for a variable."""
    return _VARIABLE.sub(r"$\g<0>", text)
