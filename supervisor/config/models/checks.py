"""Faults in the providers, and in the models that agents are given."""

import re
from collections.abc import Iterator

from agentproc.protocol.models import Price
from supervisor.base.errors import UserError
from supervisor.config.models import embedded
from supervisor.config.models.access import counted_price, obstacle
from supervisor.config.models.references import References
from supervisor.config.models.specs import model_spec
from supervisor.config.problems import Problem, warning
from supervisor.config.schema.models import ModelConfig, ProviderConfig
from supervisor.config.settings import AgentSettings, Settings

_URL = re.compile(r"https?://([^\s/@]*@)?(\[[\w:.%]+\]|[^\s/:?#\[\]]+)(:\d{1,5})?([/?]\S*)?", re.IGNORECASE)
_HEADER_NAME = re.compile(r"[A-Za-z0-9!#$%&'*+.^_`|~-]+")
_NOT_SENDABLE = "can hold only printable ASCII; check for a line break, or a character that came with pasting"


def check(settings: Settings) -> Iterator[Problem]:
    for name, provider in settings.config.models.providers.items():
        yield from _provider(f"models.providers.{name}", provider)
    for agent in settings.agents.values():
        yield from _models(settings, agent)
        yield from _budget(settings, agent)
        for name, keys in agent.credentials.items():
            for key in (key for key in keys if not _sendable(key.key)):
                yield Problem(f"models.providers.{name}.apiKey", f"the key from {key.name} {_NOT_SENDABLE}")


def _provider(path: str, provider: ProviderConfig) -> Iterator[Problem]:
    entries: dict[str, ProviderConfig | ModelConfig] = {path: provider}
    entries |= {f"{path}.models.{index}": model for index, model in enumerate(provider.models)}
    auth = provider.request.auth
    headers = {f"{path}.request.headers": provider.request.headers}
    headers[f"{path}.request.auth"] = {
        auth.header_name or "authorization": auth.prefix + (auth.value or auth.token or "")
    }
    for place, entry in entries.items():
        headers[f"{place}.headers"] = entry.headers
        if entry.base_url and not _URL.fullmatch(entry.base_url.strip()):
            yield Problem(f"{place}.baseUrl", 'expected an address such as "http://127.0.0.1:8080/v1"')
    for place, fields in headers.items():
        for name, value in fields.items():
            if not (_HEADER_NAME.fullmatch(name) and _sendable(value)):
                yield Problem(f"{place}.{name}", f"a header {_NOT_SENDABLE}")
    if provider.local_service and not provider.local_service.command.startswith(("/", "~/")):
        yield Problem(f"{path}.localService.command", "expected the absolute path of a program")


def _sendable(text: str) -> bool:
    return text.isascii() and text.isprintable()


def _models(settings: Settings, agent: AgentSettings) -> Iterator[Problem]:
    path = f"{agent.config_path if agent.config.model else 'agents.defaults'}.model"
    references = References(settings.config, agent.config)
    for written in filter(None, (references.written_primary(), *references.fallbacks())):
        try:
            model = model_spec(settings.config, agent.config, references.resolve(written), references)
        except UserError as error:
            yield warning(path, str(error))
            continue
        if reason := obstacle(settings, agent, model):
            yield warning(path, f"{model.ref} cannot be called: {reason}")


def _budget(settings: Settings, agent: AgentSettings) -> Iterator[Problem]:
    for model in agent.models if agent.own.has_dollar_budget else ():
        remedy = "give it a cost in models.providers, or set dailyBudgetTokens"
        if (price := counted_price(model)) != model.price:
            rate = f"${price.input:g} in and ${price.output:g} out for a million tokens"
            yield warning("clawherd", f"{model.ref} has no price, so a budget in dollars counts it at {rate}; {remedy}")
        elif price == Price() and model.provider != embedded.PROVIDER and not agent.own.daily_budget_tokens:
            yield warning("clawherd", f"{model.ref} has no price, so a budget in dollars does not limit it; {remedy}")
