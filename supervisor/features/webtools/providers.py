"""Which search provider the config chooses."""

from msgspec.structs import replace

from supervisor.base.errors import UserError
from supervisor.config.schema.plugins import SEARCH_PLUGINS, SearchPluginEntry
from supervisor.config.schema.web_tools import SearchProviderConfig
from supervisor.config.settings import Settings

_NEEDS = {
    "brave": "BRAVE_API_KEY or plugins.entries.brave.config.webSearch.apiKey",
    "searxng": "SEARXNG_BASE_URL or plugins.entries.searxng.config.webSearch.baseUrl",
}


def choose_provider(settings: Settings) -> tuple[str, SearchProviderConfig]:
    """Its name, and its settings with `base_url` filled in. A provider that is named never gives way to another."""
    named = (settings.config.tools.web.search.provider or "").strip().lower()
    if named and named not in SEARCH_PLUGINS:
        raise UserError(f'clawherd cannot search with "{named}"; choose one of {", ".join(SEARCH_PLUGINS)}')
    for name in [named] if named else SEARCH_PLUGINS:
        if key := settings.config.plugins.switches_off(name):
            reason = f"{key} switches off {name}"
        elif config := _completed(settings, name):
            return name, config
        else:
            reason = f"{name} needs {_NEEDS[name]}"
    raise UserError(reason)


def can_search(settings: Settings) -> bool:
    try:
        return settings.config.tools.web.search.enabled and bool(choose_provider(settings))
    except UserError:
        return False


def _completed(settings: Settings, name: str) -> SearchProviderConfig | None:
    entry = settings.config.plugins.entries.get(name)
    config = entry.config.web_search if isinstance(entry, SearchPluginEntry) else SearchProviderConfig()
    if name == "brave":
        key = config.api_key or settings.config.tools.web.search.api_key or settings.environ.get("BRAVE_API_KEY")
        return replace(config, api_key=key, base_url=config.base_url or "https://api.search.brave.com") if key else None
    if name == "searxng":
        url = config.base_url or settings.environ.get("SEARXNG_BASE_URL")
        return replace(config, api_key=None, base_url=url) if url else None
    return replace(config, api_key=None, base_url=settings.config.clawherd.web.duckduckgo_url)
