"""A model server that the gateway starts when a call needs it, unless one is already there."""

import math
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager

import trio

from agentproc.protocol.frames import CallFailed
from supervisor.config.schema.models import LocalService
from supervisor.config.settings import WorkerLimits
from supervisor.gateway.broker.service_host import StartService
from supervisor.gateway.processes.program import ModuleProgram
from supervisor.gateway.processes.worker import Worker, WorkerState
from supervisor.gateway.state import GatewayState

_POLL_SECONDS = 0.1

Probe = Callable[[], Awaitable[bool]]


class Service:
    """A provider's `localService`: started when a call needs it, and stopped when it has been idle."""

    def __init__(self, gateway: GatewayState, provider: str, config: LocalService) -> None:
        self.config = config
        self.worker: Worker | None = None
        self._gateway = gateway
        self._provider = provider
        self._changing = trio.Lock()
        self._answers = False
        self._calls = 0
        self._idle = trio.CancelScope()

    @asynccontextmanager
    async def in_use(self, probe: Probe) -> AsyncIterator[None]:
        self._calls += 1
        self._idle.cancel()
        try:
            async with self._changing:
                if not self._answers:
                    await self._bring_up(probe)
            yield
        except CallFailed:
            self._answers = False
            raise
        finally:
            self._calls -= 1
            if not self._calls and self.worker:
                self._idle = trio.CancelScope()
                self._gateway.tasks.start_soon(self._stop_when_idle, self._idle)

    async def stop(self) -> None:
        self._idle.cancel()
        async with self._changing:
            await self._stop()

    async def _stop(self) -> None:
        worker, self.worker, self._answers = self.worker, None, False
        if worker:
            await worker.stop()

    async def _stop_when_idle(self, idle: trio.CancelScope) -> None:
        with idle:
            await trio.sleep(self.config.idle_stop_ms / 1000 or math.inf)
        if not idle.cancel_called:
            await self.stop()

    async def _bring_up(self, probe: Probe) -> None:
        reason = f"it did not answer within its readyTimeoutMs of {self.config.ready_timeout_ms}"
        with trio.move_on_after(self.config.ready_timeout_ms / 1000):
            restarts = self.worker.restarts if self.worker else 0
            while not await probe():
                worker = self.worker = self.worker or self._start()
                if worker.state is WorkerState.BLOCKED or worker.restarts > restarts + 1:
                    reason = f"{worker.reason}; see `clawherd logs`"
                    break
                await trio.sleep(_POLL_SECONDS)
            else:
                self._answers = True
                return
        await self._stop()
        raise CallFailed(f"models.providers.{self._provider}.localService did not start: {reason}", "unavailable")

    def _start(self) -> Worker:
        config, paths = self.config, self._gateway.settings.paths
        start = StartService(
            [str(paths.expand(config.command)), *config.args], str(paths.expand(config.cwd or "~")), config.env
        )
        program = ModuleProgram(StartService.__module__, start)
        # A model's weights are as large as its owner chose them.
        worker = Worker(f"service.{self._provider}", program, WorkerLimits(memory_bytes=None), self._gateway.processes)
        self._gateway.tasks.start_soon(worker.run)
        return worker
