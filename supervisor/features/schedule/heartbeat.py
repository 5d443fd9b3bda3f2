"""One agent's heartbeats: when they come, and whether there is anything to check."""

import errno
import logging
import os
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

import trio

from agentproc.protocol.frames import CallFailed
from agentproc.protocol.tools import FetchFile
from supervisor.channels.feature import Channels
from supervisor.features.schedule.heartbeat_settings import ALERT_WAITING, HeartbeatSettings
from supervisor.gateway.feature import GatewayContext

if TYPE_CHECKING:
    from supervisor.features.schedule.checklist import Checklist
    from supervisor.features.schedule.heartbeat_turn import HeartbeatTurns

log = logging.getLogger("heartbeat")

_FILE = "HEARTBEAT.md"
_MAX_FILE_BYTES = 64 * 1024
_LONGEST_SLEEP = 3600  # how long a change of the wall clock can pass unnoticed
_LONGEST_PAUSE_MS = 12 * 3_600_000


class Heartbeat:
    def __init__(
        self, gateway: GatewayContext, channels: Channels, settings: HeartbeatSettings, now_ms: Callable[[], int]
    ) -> None:
        self.settings = settings
        self.scope = trio.CancelScope()
        self.last = "none yet"  # how the latest one went
        self.failures = 0  # in a row
        self._gateway, self._now = gateway, now_ms
        self._channels = channels

    async def run(self) -> None:
        if self.scope.cancel_called:
            return
        self.scope = trio.CancelScope()  # A scope is entered only once, and after a failure this is called again.
        with self.scope:
            async with trio.open_nursery() as nursery:
                if self.settings.state_file(self._gateway.settings).exists():
                    nursery.start_soon(self._follow_alert)  # which the last gateway may have left waiting
                while await self._next_tick():
                    try:
                        self.last = await self._run_once()
                    except CallFailed as error:
                        self._fail(str(error))
                    except Exception:
                        log.exception("the heartbeat of %s failed", self.settings.agent_id)
                        self._fail("internal error; see `clawherd logs`")
                    else:
                        if self.last == ALERT_WAITING:
                            nursery.start_soon(self._follow_alert)
                        else:
                            self.failures = 0

    async def _follow_alert(self) -> None:
        try:
            if alert_id := self._turns.waiting_alert:
                self.last = ALERT_WAITING
                await self._turns.await_alert(alert_id, after_failure=self.failures > 0)
                self.last, self.failures = "it sent an alert", 0
        except (CallFailed, OSError) as error:
            self._fail(str(error))

    def _fail(self, reason: str) -> None:
        self.last = f"failed: {reason}"
        self.failures += 1
        log.warning("the heartbeat of %s %s", self.settings.agent_id, self.last)

    @cached_property
    def _turns(self) -> "HeartbeatTurns":
        from supervisor.features.schedule.heartbeat_turn import HeartbeatTurns

        return HeartbeatTurns(self._gateway, self._channels.service, self.settings, self._now)

    async def _next_tick(self) -> bool:
        """Each failure in a row doubles the wait. False if there will never be another."""
        pause = min((2 ** min(self.failures, 20) - 1) * self.settings.every_ms, _LONGEST_PAUSE_MS)
        while True:
            began = self._now()
            if (tick := self.settings.next_tick(began + pause)) is None:
                return False
            while began <= (now := self._now()) < tick:
                await trio.sleep(min((tick - now) / 1000, _LONGEST_SLEEP))
            if now >= tick and self.settings.is_active(now):
                return True

    async def _run_once(self) -> str:
        checklist = await self._checklist()
        has_work = checklist.text or checklist.tasks if checklist else self.settings.config.prompt
        if not has_work:
            return "nothing to check"
        return await self._turns.run(checklist, after_failure=self.failures > 0)

    async def _checklist(self) -> "Checklist | None":
        """The agent reads it: the supervisor opens no path that an agent can change."""
        from supervisor.features.schedule.checklist import read_checklist

        try:
            content = await self._gateway.agents[self.settings.agent_id].call(FetchFile(_FILE, None, _MAX_FILE_BYTES))
        except CallFailed as error:
            if str(error).endswith(os.strerror(errno.ENOENT)):
                return None
            raise
        return read_checklist(content)
