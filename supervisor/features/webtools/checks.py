"""Says why `web_search` is missing, when the config names a provider that cannot be used."""

from collections.abc import Iterator

from supervisor.base.errors import UserError
from supervisor.config.problems import Problem, warning
from supervisor.config.settings import Settings
from supervisor.features.webtools.providers import choose_provider


def check(settings: Settings) -> Iterator[Problem]:
    search = settings.config.tools.web.search
    if search.enabled and search.provider:
        try:
            choose_provider(settings)
        except UserError as error:
            yield warning("tools.web.search.provider", f"web_search is off: {error}")
