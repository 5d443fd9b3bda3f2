"""From a model as someone wrote it (`provider/model`, an alias or a bare id) to its provider and id."""

import re

import msgspec

from supervisor.base.errors import UserError
from supervisor.config.models.catalog import ALIASES, PROVIDERS
from supervisor.config.schema.agents import AgentConfig, ModelChain, ModelEntry
from supervisor.config.schema.root import Config

# `@20260101` and `@q8_0` are part of a model's name; any other `@name` after the last slash is an auth profile.
_WITH_PROFILE = re.compile(
    r"((?:.*/)?[^@/]+(?>@\d{8}(?=@|$)|)(?>@(?:i?q\d+(?:_[a-z0-9]+)*|\d+bit)(?=@|$)|))@([^/]+)", re.IGNORECASE
)
_MAX_CHARACTERS = 512
_OPENCLAW_DEFAULT = "openai"


class ModelRef(msgspec.Struct, frozen=True):
    provider: str
    model: str
    profile: str | None = None

    def __str__(self) -> str:
        return f"{self.provider}/{self.model}"

    @property
    def written(self) -> str:
        return f"{self}@{self.profile}" if self.profile else str(self)


def chain(written: str | ModelChain | None) -> ModelChain:
    return written if isinstance(written, ModelChain) else ModelChain(primary=written)


class References:
    """The references as one agent reads them. They lead only to providers that the reference or the config names."""

    def __init__(self, config: Config, agent: AgentConfig) -> None:
        self._config = config
        self._own, self._shared = chain(agent.model), chain(config.agents.defaults.model)
        self.configured = [
            ModelRef(name.strip().lower(), model.id)
            for name, provider in config.models.providers.items()
            for model in provider.models
        ]
        # The allow list, with each model's alias and parameters.
        self.entries: dict[ModelRef, ModelEntry] = {}
        for written, entry in (*config.agents.defaults.models.items(), *agent.models.items()):
            if ref := _split(written) or self._only_model_named(written):
                shared = self.entries.get(ref, ModelEntry())
                self.entries[ref] = ModelEntry(alias=entry.alias or shared.alias, params=shared.params | entry.params)
        built_in = {
            ALIASES[str(ref)]: ref for ref, e in self.entries.items() if str(ref) in ALIASES and e.alias is None
        }
        self.aliases = built_in | {e.alias.strip().lower(): ref for ref, e in self.entries.items() if e.alias}

    def resolve(self, written: str) -> ModelRef:
        if ref := self._named(written):
            return ref
        name, profile = _split_profile(written)
        if "/" in name or not name:
            raise UserError(f"{written!r} is not a model; write provider/model")
        if default := self._default():
            return _model_of(default.provider, name, profile)
        raise UserError(f"the model {name!r} names no provider and none is configured; write provider/{name}")

    def written_primary(self) -> str:
        return (self._own.primary or "").strip() or (self._shared.primary or "").strip()

    def primary(self) -> ModelRef:
        written = self.written_primary()
        try:
            return self.resolve(written)
        except UserError:
            if default := self._default():
                return default
            if written:
                raise
        raise UserError("no model is set; name one in agents.defaults.model")

    def fallbacks(self) -> tuple[str, ...]:
        """An agent that names its own model gets only the fallbacks that it names too."""
        if self._own.fallbacks is not None or self._own.primary:
            return self._own.fallbacks or ()
        return self._shared.fallbacks or ()

    def listed(self) -> list[ModelRef]:
        return list(dict.fromkeys(ref for ref in (*self.configured, *self.entries) if ref.model != "*"))

    def _named(self, written: str) -> ModelRef | None:
        name, profile = _split_profile(written)
        if ref := self.aliases.get(written.strip().lower()):
            return ref
        ref = self.aliases.get(name.lower()) or (_split(name) if "/" in name else self._only_model_named(name))
        return ref and msgspec.structs.replace(ref, profile=profile)

    def _only_model_named(self, name: str) -> ModelRef | None:
        providers = {ref.provider for ref in self.listed() if ref.model.lower() == name.lower()}
        return ModelRef(providers.pop(), name) if len(providers) == 1 else None

    def _default(self) -> ModelRef | None:
        if ref := self._named(self._shared.primary or ""):
            return ref
        providers = [name.strip().lower() for name in self._config.models.providers]
        if _OPENCLAW_DEFAULT in providers:
            providers = [_OPENCLAW_DEFAULT]
        elif listed := self.listed():
            return listed[0]
        defaults = ((name, PROVIDERS[name].default_model) for name in providers if name in PROVIDERS)
        return next((ModelRef(name, model) for name, model in defaults if model), None)


def _split_profile(written: str) -> tuple[str, str | None]:
    if len(written) > _MAX_CHARACTERS:
        raise UserError(f"a model's name is limited to {_MAX_CHARACTERS} characters")
    match = _WITH_PROFILE.fullmatch(written.strip())
    return (match[1].strip(), match[2].strip()) if match else (written.strip(), None)


def _split(name: str) -> ModelRef | None:
    provider, _, model = (part.strip() for part in name.partition("/"))
    return _model_of(provider.lower(), model) if provider and model else None


def _model_of(provider: str, model: str, profile: str | None = None) -> ModelRef:
    # OpenRouter's own models are called `openrouter/auto` and the like.
    own_model = provider == "openrouter" and "/" not in model and model != "*"
    return ModelRef(provider, f"openrouter/{model}" if own_model else model, profile)
