"""Checks the stores once the gateway is up, and tells the owner of each damaged one that has been replaced."""

import logging
import math
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import trio

from agentproc.shared.threads import run_in_thread
from supervisor.base import damage
from supervisor.base.errors import UserError
from supervisor.channels.feature import Channels
from supervisor.config.features.schedule_paths import store_file
from supervisor.config.models.ledger import USAGE_FILE, usage_schema
from supervisor.gateway.feature import Feature, GatewayContext
from supervisor.gateway.state import Phase
from supervisor.gateway.turns.run import Run

log = logging.getLogger("gateway")

_LOOK_SECONDS = 60
_NEWS_SECONDS = 3 * 86_400  # less than the time for which the inbox remembers that a notice was sent


class Stores(Feature):
    """Each repair shows in `status` until its kept copy is removed, and goes once to each owner's chat."""

    def __init__(self, gateway: GatewayContext, channels: Channels) -> None:
        super().__init__(gateway)
        self._channels = channels
        self._ready = trio.Event()
        self._look, self._asked_to_look = trio.open_memory_channel[None](1)
        self._looked_at = -math.inf

    def announce(self, phase: Phase) -> None:
        if phase == "ready":
            self._ready.set()

    async def run(self) -> None:
        await self._ready.wait()
        token = trio.lowlevel.current_trio_token()

        def on_damage() -> None:
            token.run_sync_soon(self._look_soon)

        damage.listeners.append(on_damage)
        try:
            await self._check_databases()
            await self._tell_owners()
            async for _ in self._asked_to_look:
                await self._tell_owners()
        finally:
            damage.listeners.remove(on_damage)

    def finished(self, run: Run) -> None:
        """A channel's worker or the command line may have made a repair. An idle gateway does not wake to look."""
        if trio.current_time() > self._looked_at + _LOOK_SECONDS:
            self._looked_at = trio.current_time()
            self._look_soon()

    async def status(self) -> dict[str, Any]:
        copies = damage.damaged_copies(self.gateway.settings.paths.own)
        return {"warnings": [f"{damage.describe_damage(kept)}; remove that to end this warning" for kept in copies]}

    def _look_soon(self) -> None:
        with suppress(trio.WouldBlock):
            self._look.send_nowait(None)

    async def _check_databases(self) -> None:
        """Those that are opened for each use. The mailbox checks itself as it opens."""
        paths = self.gateway.settings.paths
        checks: dict[Path, Callable[[Path], None]] = {
            store_file(paths): _check_jobs,
            paths.own / USAGE_FILE: _check_usage,
        }
        for path in filter(Path.exists, checks):
            try:
                await run_in_thread(checks[path], path)
            except UserError as error:
                log.error("%s", error)

    async def _tell_owners(self) -> None:
        settings = self.gateway.settings
        for kept in damage.damaged_copies(settings.paths.own) if settings.config.channels.networks else ():
            with suppress(FileNotFoundError):
                if time.time() - kept.lstat().st_ctime < _NEWS_SECONDS:
                    await self._channels.service.tell_owners(f"⚠️ {damage.describe_damage(kept)}", notice_id=str(kept))


def _check_jobs(path: Path) -> None:
    from supervisor.base.database import repair_shared
    from supervisor.features.schedule.store import SCHEMA

    repair_shared(path, SCHEMA)


def _check_usage(path: Path) -> None:
    from supervisor.base.database import repair_shared

    repair_shared(path, usage_schema())
