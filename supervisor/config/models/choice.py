"""Which models an agent uses, and which it may be switched to."""

from collections.abc import Callable
from contextlib import suppress

from agentproc.protocol.models import ModelSpec
from supervisor.base.errors import UserError
from supervisor.config.models.access import keys_for
from supervisor.config.models.references import ModelRef, References
from supervisor.config.models.specs import model_spec
from supervisor.config.paths import Paths
from supervisor.config.problems import suggestion
from supervisor.config.schema.agents import AgentConfig
from supervisor.config.schema.root import Config
from supervisor.config.settings import AgentSettings, Settings


def model_chain(config: Config, agent: AgentConfig, paths: Paths | None = None) -> dict[ModelRef, ModelSpec]:
    """The agent's model, then those of its fallbacks that resolve. Raises `UserError` when it has no model."""
    references = References(config, agent)
    primary = references.primary()
    models = {primary: model_spec(config, agent, primary, references, paths)}
    for written in references.fallbacks():
        with suppress(UserError):
            fallback = references.resolve(written)
            models[fallback] = model_spec(config, agent, fallback, references, paths)
    return models


def choose_model(settings: Settings, agent: AgentSettings, ref: str) -> ModelSpec:
    """The model that a request or `/model` asks for. Raises `UserError` unless the agent may use it."""
    references = References(settings.config, agent.config)
    model = model_spec(settings.config, agent.config, references.resolve(ref), references, settings.paths)
    if not _admits(agent, references)(model):
        hint = suggestion(ref, [*_allowed(agent, references), *references.aliases])
        raise UserError(f"the model {model.ref} is not among those in agents.defaults.models{hint}")
    keys_for(settings, agent, model)
    return model


def offered_models(settings: Settings, agent: AgentSettings) -> list[ModelSpec]:
    """The agent's own models, then the others in the config that its allow list admits."""
    references = References(settings.config, agent.config)
    models, admits = {model.ref: model for model in agent.models}, _admits(agent, references)
    for ref in references.listed():
        with suppress(UserError):
            model = model_spec(settings.config, agent.config, references.resolve(str(ref)), references, settings.paths)
            if admits(model):
                models.setdefault(str(ref), model)
    return list(models.values())


def is_offered(settings: Settings, agent: AgentSettings, text: str) -> bool:
    """Whether the whole text is the alias, reference or id of one of `offered_models`."""
    names = {name.lower() for model in offered_models(settings, agent) for name in (model.ref, model.id)}
    return text.lower() in names | References(settings.config, agent.config).aliases.keys()


def _allowed(agent: AgentSettings, references: References) -> list[str]:
    return [*(chosen.ref for chosen in agent.models), *map(str, references.entries)]


def _admits(agent: AgentSettings, references: References) -> Callable[[ModelSpec], bool]:
    allowed = set(map(str.lower, _allowed(agent, references)))
    return lambda model: not references.entries or not allowed.isdisjoint((model.ref.lower(), f"{model.provider}/*"))
