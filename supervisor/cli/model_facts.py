"""The work of `clawherd models refresh`. Each source that answers is stored, whatever the others do."""

import sys
from datetime import date
from pathlib import Path

from agentproc.protocol.frames import CallFailed
from supervisor.base.errors import UserError
from supervisor.base.output import printable
from supervisor.config.models import embedded, facts, litellm
from supervisor.config.models.access import keys_for, obstacle
from supervisor.config.models.choice import offered_models
from supervisor.config.settings import Settings
from supervisor.gateway.broker.client import HttpClient, Outgoing
from supervisor.gateway.broker.listings import LISTING_APIS, Server
from supervisor.gateway.broker.relay import fetch_whole

_SILENCE_SECONDS = 30
_MAX_BYTES = 64 << 20


async def refresh(settings: Settings, source: str | None) -> bool:
    """Prints a line for each source. Returns whether all of them answered."""
    client, is_whole = HttpClient(), True
    for name, server in {"catalogue": None, **_servers(settings, client)}.items():
        try:
            if server:
                count = await server.store_listing(settings.paths)
            else:
                count = await _store_catalog(settings, client, source or litellm.URL)
            print(printable(f"{name}: {count:,} model{'' if count == 1 else 's'} described"))
        except (CallFailed, UserError, OSError) as error:
            print(printable(f"{name}: not refreshed: {error}"), file=sys.stderr)
            is_whole = False
    return is_whole


async def _store_catalog(settings: Settings, client: HttpClient, source: str) -> int:
    if "://" in source:
        published = await fetch_whole(client, Outgoing("GET", source, {}), _SILENCE_SECONDS, _MAX_BYTES)
    else:
        published = Path(source).read_bytes()
    models = litellm.convert(published)
    facts.store(
        facts.catalog_file(settings.paths), facts.CatalogHeader(facts.listing_source(source), str(date.today())), models
    )
    return len(models)


def _servers(settings: Settings, client: HttpClient) -> dict[str, Server]:
    """Of the providers whose models an agent can call. A server that starts on demand is left asleep."""
    servers = {}
    for agent in settings.agents.values():
        for model in offered_models(settings, agent):
            if (
                model.api in LISTING_APIS
                and model.provider != embedded.PROVIDER
                and not obstacle(settings, agent, model)
            ):
                provider, key = settings.providers[model.provider], keys_for(settings, agent, model)[0]
                if not provider.config.local_service:
                    servers[f"provider {provider.id}"] = Server(client, provider, model, key)
    return servers
