"""Which models an agent uses, and which it may be switched to."""

from contextlib import suppress

from agentproc.protocol.models import ModelSpec
from supervisor.config.problems import suggestion
from supervisor.config.schema.agents import AgentConfig
from supervisor.config.schema.root import Config
from supervisor.config.settings import AgentSettings, Settings
from supervisor.errors import UserError
from supervisor.models.access import keys_for
from supervisor.models.references import ModelRef, References
from supervisor.models.specs import model_spec


def model_chain(config: Config, agent: AgentConfig) -> dict[ModelRef, ModelSpec]:
    """The agent's model, then those of its fallbacks that resolve. Raises `UserError` when it has no model."""
    references = References(config, agent)
    primary = references.primary()
    models = {primary: model_spec(config, agent, primary)}
    for written in references.fallbacks():
        with suppress(UserError):
            fallback = references.resolve(written)
            models[fallback] = model_spec(config, agent, fallback)
    return models


def choose_model(settings: Settings, agent: AgentSettings, ref: str) -> ModelSpec:
    """The model that a request or `/model` asks for. Raises `UserError` unless the agent may use it."""
    model = _admitted(settings, agent, ref)
    keys_for(settings, agent, model)
    return model


def _admitted(settings: Settings, agent: AgentSettings, ref: str) -> ModelSpec:
    references = References(settings.config, agent.config)
    wanted = references.resolve(ref)
    model = model_spec(settings.config, agent.config, wanted)
    own = [chosen.ref for chosen in agent.models]
    allowed = [*own, *map(str, references.entries)]
    if references.entries and {model.ref.lower(), f"{model.provider}/*"}.isdisjoint(map(str.lower, allowed)):
        hint = suggestion(ref, [*allowed, *references.aliases])
        raise UserError(f"the model {model.ref} is not among those in agents.defaults.models{hint}")
    return model


def offered_models(settings: Settings, agent: AgentSettings) -> list[ModelSpec]:
    """The agent's own models, then the others in the config that its allow list admits."""
    models = {model.ref: model for model in agent.models}
    for ref in References(settings.config, agent.config).listed():
        with suppress(UserError):
            models.setdefault(str(ref), _admitted(settings, agent, str(ref)))
    return list(models.values())
