"""Whether an agent can call a model, and with which keys."""

from agentproc.protocol.models import ModelSpec
from supervisor.config.settings import AgentSettings, Credential, Settings
from supervisor.errors import UserError

APIS = ("openai-completions", "openai-responses", "anthropic-messages", "google-generative-ai", "ollama")
NO_KEY = Credential("no key", "")


def keys_for(settings: Settings, agent: AgentSettings, model: ModelSpec) -> list[Credential]:
    """Never empty. Raises `UserError` with the reason why the model cannot be called."""
    if not (provider := settings.providers.get(model.provider)):
        raise UserError(f"the config does not name the provider {model.provider}; add it to models.providers")
    if provider.unusable:
        raise UserError(provider.unusable)
    if model.api not in APIS:
        raise UserError(f"clawherd does not speak {model.api}, the api of {model.ref}; it has {', '.join(APIS)}")
    keys = agent.credentials.get(model.provider, ())
    if model.profile:
        if pinned := [key for key in keys if key.name in (model.profile, f"{model.provider}:{model.profile}")]:
            return pinned
        raise UserError(f"agent {agent.id} has no auth profile {model.profile!r} for {model.provider}")
    if usable := [key for key in keys if not key.pinned_only]:
        return usable
    if provider.without_key:
        raise UserError(provider.without_key)
    return [NO_KEY]


def obstacle(settings: Settings, agent: AgentSettings, model: ModelSpec) -> str | None:
    try:
        keys_for(settings, agent, model)
    except UserError as error:
        return str(error)
    return None
