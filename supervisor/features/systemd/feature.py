"""Joins the gateway: tells systemd how it is doing."""

import faulthandler
import os
import time

import sdnotify
import trio

from agentproc.protocol.link import Handlers
from supervisor.base.logs.secrets import SECRETS
from supervisor.base.output import printable
from supervisor.features.systemd.requests import SetVariables
from supervisor.gateway.core.operations import Operations
from supervisor.gateway.feature import Feature, GatewayContext
from supervisor.gateway.processes.worker import WorkerState
from supervisor.gateway.state import Phase

_PINGS_PER_TIMEOUT = 3
_MAX_STATUS_CHARACTERS = 600  # systemd drops a message of over 4,096 bytes whole


class Systemd(Feature):
    def __init__(self, gateway: GatewayContext, operations: Operations) -> None:
        super().__init__(gateway)
        self._operations = operations
        self._notifier = sdnotify.SystemdNotifier() if os.environ.get("NOTIFY_SOCKET") else None

    async def run(self) -> None:
        """The pings come from the loop that serves turns, so they stop when that is stuck."""
        timeout = int(os.environ.get("WATCHDOG_USEC") or 0) / 1e6
        if not (self._notifier and timeout) or int(os.environ.get("WATCHDOG_PID") or os.getpid()) != os.getpid():
            return
        faulthandler.enable()  # The watchdog's SIGABRT then logs where we were stuck.
        while True:
            self._notify("WATCHDOG=1")
            await trio.sleep(timeout / _PINGS_PER_TIMEOUT)

    def announce(self, phase: Phase) -> None:
        match phase:
            case "ready":
                self._notify("READY=1")
            case "reloading":
                self._notify("RELOADING=1", f"MONOTONIC_USEC={time.monotonic_ns() // 1000}")
            case "stopping":
                self._notify("STOPPING=1")

    def serve_control(self, handlers: Handlers) -> None:
        async def set_variables(request: SetVariables) -> None:
            os.environ.update(request.variables)

        handlers.add(SetVariables, set_variables)

    def _notify(self, *fields: str) -> None:
        if self._notifier:
            status = " ".join(printable(SECRETS.mask(self._summary())).split())[:_MAX_STATUS_CHARACTERS]
            message = "\n".join((*fields, f"STATUS={status}"))
            # systemd wants UTF-8, and the library sends Latin-1.
            self._notifier.notify(message.encode(errors="replace").decode("latin-1"))

    def _summary(self) -> str:
        gateway = self.gateway
        if gateway.phase != "ready":
            return {None: "Starting", "reloading": "Reloading", "stopping": "Finishing running turns"}[gateway.phase]
        workers = [gateway.agents[name].worker for name in gateway.settings.agents]
        down = [worker for worker in workers if worker.state is not WorkerState.RUNNING]
        parts = [f"{len(workers) - len(down)} of {len(workers)} agents running, on {gateway.endpoint.url}"]
        if rejection := self._operations.config_error:
            parts.insert(0, f"CONFIG INVALID, running the last accepted one: {rejection}")
        if not any(agent.models for agent in gateway.settings.agents.values()):
            parts.append("no model yet: `clawherd start` chooses one")
        parts += [f"{worker.name} is {worker.state}: {worker.reason}" for worker in down if worker.reason]
        return "; ".join(parts)
