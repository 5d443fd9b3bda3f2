"""Keeps what is known of the models in use up to date with their servers' own listings."""

import logging
from datetime import date, timedelta

from msgspec.structs import replace

from agentproc.protocol.frames import CallFailed
from agentproc.protocol.models import ModelSpec
from supervisor.base.errors import UserError
from supervisor.config.models import facts
from supervisor.config.models.access import keys_for
from supervisor.config.models.catalog import PROVIDERS
from supervisor.config.models.choice import model_chain
from supervisor.config.settings import AgentSettings
from supervisor.gateway.broker.feature import Broker
from supervisor.gateway.feature import Feature, GatewayContext
from supervisor.gateway.turns.run import Run

log = logging.getLogger("models")

_FRESH_FOR = timedelta(days=7)


class ModelDescriptions(Feature):
    """A server is asked only after it has answered a turn, so an idle gateway calls nobody and no turn waits."""

    def __init__(self, gateway: GatewayContext, broker: Broker) -> None:
        super().__init__(gateway)
        self._broker = broker
        self._checked: dict[str, date] = {}  # by reference

    def finished(self, run: Run) -> None:
        model = run.outcome.result and run.models.get(run.outcome.result.model_ref)
        # OpenAI's listing has only names, and a server that we do not know is asked only by `models refresh`.
        if not model or model.provider not in PROVIDERS or model.provider == "openai":
            return
        if self._checked.get(model.ref) != (today := date.today()):
            self._checked[model.ref] = today
            self.gateway.tasks.start_soon(self._describe, run.agent, model)

    async def _describe(self, agent: AgentSettings, model: ModelSpec) -> None:
        settings = self.gateway.settings
        if not (provider := settings.providers.get(model.provider)) or self._is_fresh(model, provider.base_url):
            return
        from supervisor.gateway.broker.listings import LISTING_APIS, Server

        if model.api not in LISTING_APIS:
            return
        try:
            server = Server(self._broker.client, provider, model, keys_for(settings, agent, model)[0])
            await server.store_listing(settings.paths)
        except (CallFailed, UserError, OSError) as error:
            log.info("%s did not list its models: %s", provider.id, error)
        else:
            self._take_up()

    def _is_fresh(self, model: ModelSpec, base_url: str) -> bool:
        paths = self.gateway.settings.paths
        header = facts.header_of(facts.listing_file(paths, model.provider))
        is_recent = header is not None and header.date > str(date.today() - _FRESH_FOR)
        return is_recent and facts.listed_facts(model.provider, model.id, base_url, paths) is not None

    def _take_up(self) -> None:
        """From the running config. A reload would also apply whatever has been edited since."""
        settings, agents = self.gateway.settings, {}
        for name, agent in settings.agents.items():
            models = model_chain(settings.config, agent.config, settings.paths).values() if agent.models else ()
            agents[name] = replace(agent, models=tuple(models))
        if agents != settings.agents:
            self.gateway.settings = replace(settings, agents=agents)
