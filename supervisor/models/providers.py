"""Where each provider that the owner named is reached, and with what."""

from collections.abc import Mapping

from supervisor.config.schema.models import ProviderConfig
from supervisor.config.schema.root import Config
from supervisor.config.settings import ProviderSettings
from supervisor.embedded import catalog as embedded
from supervisor.models.specs import provider_config, provider_row

_SILENCE_SECONDS = 120
# A local server may have to load its weights, and reads a long prompt slowly.
_LOCAL_SILENCE_SECONDS = 600


def provider_settings(config: Config, name: str, environ: Mapping[str, str]) -> ProviderSettings:
    entry, row = provider_config(config, name), provider_row(name)
    base_url = (entry.base_url or row.base_url).strip().rstrip("/")
    if name == embedded.PROVIDER and not base_url:
        return ProviderSettings(name, "http://embedded/v1", silence_seconds=_LOCAL_SILENCE_SECONDS)
    key = _key(entry, row.key_variables, environ)
    unusable = _unusable(name, entry, base_url)
    if not unusable and not key and row.needs_key and base_url == row.base_url:
        unusable = f"there is no key for {name}; set {row.key_variables[0]} or models.providers.{name}.apiKey"
    usual_silence = _SILENCE_SECONDS if base_url.startswith("https:") else _LOCAL_SILENCE_SECONDS
    return ProviderSettings(
        name,
        base_url,
        api_key=key,
        headers=entry.headers | entry.request.headers,
        silence_seconds=entry.timeout_seconds or config.clawherd.model_silence_seconds or usual_silence,
        unusable=unusable,
    )


def _key(entry: ProviderConfig, variables: tuple[str, ...], environ: Mapping[str, str]) -> str | None:
    # OpenClaw writes the name of a provider's own variable where it leaves the key out.
    if entry.api_key and entry.api_key not in variables:
        return entry.api_key
    return next((environ[name].strip() for name in variables if name in environ), None)


def _unusable(name: str, entry: ProviderConfig, base_url: str) -> str | None:
    place = f"models.providers.{name}"
    if not base_url:
        return f"the provider {name} is not known; describe it in {place}, with a baseUrl"
    if entry.request.proxy or entry.request.tls:
        return f"{place}.request sets a proxy or TLS rules, which clawherd cannot follow; remove them to call it"
    if entry.auth in ("aws-sdk", "oauth"):
        return f'{place}.auth is "{entry.auth}", which clawherd lacks; use an API key'
    return None
