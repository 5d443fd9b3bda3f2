"""Runs a gateway in this process."""

import gc
import os
import signal

import trio

from agentproc.shared.heap import use_one_heap
from supervisor.base.errors import UserError
from supervisor.config.flags import GatewayFlags
from supervisor.config.paths import Paths
from supervisor.gateway.core.gateway import Gateway
from supervisor.gateway.core.lock import hold_state
from supervisor.gateway.core.reload import Reloader
from supervisor.gateway.logging import start_logging
from supervisor.gateway.openclaw_state import refuse_newer_state
from supervisor.gateway.processes.template import Template


def run_gateway(template: Template, flags: GatewayFlags, *, verbose: bool) -> None:
    os.umask(0o077)
    use_one_heap()
    refuse_newer_state(paths := Paths.find())
    reloader = Reloader(paths, flags)
    settings = reloader.first_settings()

    async def serve() -> None:
        with trio.open_signal_receiver(signal.SIGTERM, signal.SIGINT, signal.SIGHUP) as signals:
            async with trio.open_nursery() as nursery:
                gateway = Gateway(settings, reloader, template, nursery)
                gc.freeze()
                gc.enable()
                await gateway.run(signals)
                nursery.cancel_scope.cancel()

    with hold_state(settings.paths):
        start_logging(settings.paths.log_file, verbose=verbose)
        reloader.accept(settings)
        try:
            trio.run(serve)
        except ExceptionGroup as group:  # Before Python 3.11.4, what is raised under `except*` is wrapped again.
            first, *others = group.exceptions
            raise (first if isinstance(first, UserError) and not others else group) from None
