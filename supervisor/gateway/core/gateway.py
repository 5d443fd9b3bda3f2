"""The running gateway, and the order in which its parts start and stop."""

import logging
import signal
from collections.abc import AsyncIterator, Callable

import trio

from agentproc.protocol.link import Handlers
from supervisor.base.tasks import Tasks
from supervisor.config.settings import Settings
from supervisor.gateway.control.server import ControlServer
from supervisor.gateway.core.config_source import ConfigSource
from supervisor.gateway.core.operations import Operations
from supervisor.gateway.feature import Feature, GatewayContext, enter_phase
from supervisor.gateway.http.listening import listen
from supervisor.gateway.processes.template import Template

log = logging.getLogger("gateway")

_START_TIMEOUT = 10
_FEATURE_DRAIN_SECONDS = 5

FeatureFactory = Callable[[GatewayContext, Operations], list[Feature]]


class Gateway:
    """Owns the features and the life cycle. Nothing else holds it: features get a `GatewayContext`.

    It is ready once the port and the control socket are open, and the agents have started or had 10 s to.
    On stopping, running turns finish first, then the features, then the agents' processes.
    """

    def __init__(
        self, settings: Settings, source: ConfigSource, template: Template, tasks: Tasks, build: FeatureFactory
    ) -> None:
        self._source = source
        self._features: list[Feature] = []
        self._context = GatewayContext(settings, tasks, template, self._agent_handlers)
        self._operations = Operations(self._context, self._features, source)
        self._features += build(self._context, self._operations)
        self._context.turns.hooks += self._features
        self._context.endpoint.route_sources += [feature.serve_http for feature in self._features]

    async def run(self, signals: AsyncIterator[int]) -> None:
        """Serve until SIGTERM or SIGINT, then drain. A second signal cuts the draining short."""
        with ControlServer(self._context, self._operations.control_handlers) as control:
            await self._start(control)
            async for received in signals:
                if received != signal.SIGHUP:
                    break
                self._context.tasks.start_soon(self._operations.reloader.reload_quietly)
            async with trio.open_nursery() as stopping:
                stopping.start_soon(self._stop, stopping.cancel_scope)
                async for received in signals:
                    if received != signal.SIGHUP:
                        self._context.turns.cut_short()

    async def _start(self, control: ControlServer) -> None:
        context, tasks = self._context, self._context.tasks
        context.endpoint.serve(listen(context.settings.http.host, context.settings.http.port))
        context.agents.apply(context.settings)
        control.listen()
        tasks.keep_running(context.processes.watch)
        for feature in self._features:
            tasks.keep_running(feature.run)
        with trio.move_on_after(_START_TIMEOUT):
            await context.agents.settled()
        self._source.remember(context.settings)
        log.info("ready on %s", context.endpoint.url)
        enter_phase(context, self._features, "ready")
        tasks.keep_running(self._operations.reloader.watch)

    async def _stop(self, when_done: trio.CancelScope) -> None:
        context = self._context
        log.info("stopping")
        enter_phase(context, self._features, "stopping")
        await context.turns.drain()
        with trio.move_on_after(_FEATURE_DRAIN_SECONDS):
            async with trio.open_nursery() as nursery:
                nursery.start_soon(context.endpoint.drain)
                for feature in self._features:
                    nursery.start_soon(context.tasks.call, feature.drain)
        await context.agents.stop()
        when_done.cancel()

    def _agent_handlers(self, agent_id: str) -> Handlers:
        handlers = Handlers()
        self._context.turns.serve_agent(agent_id, handlers)
        for feature in self._features:
            with self._context.tasks.guard_hook(feature.serve_agent):
                feature.serve_agent(agent_id, handlers)
        return handlers
