"""The running gateway: what its parts share, and the order in which they start and stop."""

import logging
import signal
from collections.abc import AsyncIterator
from typing import TypeVar

import trio

from agentproc.protocol.link import Handlers
from supervisor.config.settings import Settings
from supervisor.gateway.agents.registry import Agents
from supervisor.gateway.control.server import serve_control
from supervisor.gateway.core.reload import Reloader
from supervisor.gateway.feature import Feature, Phase, feature_types
from supervisor.gateway.http.endpoint import Endpoint
from supervisor.gateway.processes.table import ProcessTable
from supervisor.gateway.processes.template import Template
from supervisor.gateway.turns.dispatcher import Dispatcher
from supervisor.gateway.turns.preferences import Preferences

log = logging.getLogger("gateway")

_START_TIMEOUT = 10
_FEATURE_DRAIN_SECONDS = 5

FeatureT = TypeVar("FeatureT", bound=Feature)


class Gateway:
    def __init__(self, settings: Settings, reloader: Reloader, template: Template, nursery: trio.Nursery) -> None:
        self.settings = settings  # replaced whole by a reload, so read it afresh
        self.reloader = reloader
        self.nursery = nursery  # for tasks that may live as long as the gateway
        self.phase: Phase | None = None
        self.started = trio.current_time()
        self.processes = ProcessTable()
        self.preferences = Preferences(settings.paths.own / "preferences.json")
        self.agents = Agents(template, self.processes, nursery, self._agent_handlers)
        self.turns = Dispatcher(self)
        self.endpoint = Endpoint(self)
        self.features = [feature_type(self) for feature_type in feature_types()]

    def feature(self, feature_type: type[FeatureT]) -> FeatureT:
        return next(feature for feature in self.features if isinstance(feature, feature_type))

    def announce(self, phase: Phase) -> None:
        if self.phase != "stopping":
            self.phase = phase
            for feature in self.features:
                feature.announce(phase)

    async def run(self, signals: AsyncIterator[int]) -> None:
        """Serve until SIGTERM or SIGINT, then drain. A second signal cuts the draining short."""
        await self._start()
        async for received in signals:
            if received != signal.SIGHUP:
                break
            self.nursery.start_soon(self.reloader.reload_quietly, self)
        async with trio.open_nursery() as stopping:
            stopping.start_soon(self._stop, stopping.cancel_scope)
            async for received in signals:
                if received != signal.SIGHUP:
                    self.turns.cut_short()

    async def _start(self) -> None:
        self.endpoint.serve(self.endpoint.listen(self.settings.http))
        self.agents.apply(self.settings)
        await self.nursery.start(serve_control, self)
        self.nursery.start_soon(self.processes.watch_memory)
        for feature in self.features:
            self.nursery.start_soon(feature.run)
        with trio.move_on_after(_START_TIMEOUT):
            await self.agents.settled()
        log.info("ready on %s", self.endpoint.url)
        self.announce("ready")
        self.nursery.start_soon(self.reloader.watch, self)

    async def _stop(self, when_done: trio.CancelScope) -> None:
        log.info("stopping")
        self.announce("stopping")
        await self.turns.drain()
        with trio.move_on_after(_FEATURE_DRAIN_SECONDS):
            async with trio.open_nursery() as nursery:
                nursery.start_soon(self.endpoint.drain)
                for feature in self.features:
                    nursery.start_soon(feature.drain)
        await self.agents.stop()
        when_done.cancel()

    def _agent_handlers(self, agent_id: str) -> Handlers:
        handlers = Handlers()
        self.turns.serve_agent(agent_id, handlers)
        for feature in self.features:
            feature.serve_agent(agent_id, handlers)
        return handlers
