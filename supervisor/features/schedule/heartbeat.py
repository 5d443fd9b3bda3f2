"""One agent's heartbeats: when they come, and whether there is anything to check."""

import errno
import logging
import os
from collections.abc import Callable
from typing import TYPE_CHECKING

import trio

from agentproc.protocol.frames import CallFailed
from agentproc.protocol.tools import FetchFile
from supervisor.channels.feature import Channels
from supervisor.features.schedule.heartbeat_settings import HeartbeatSettings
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
        self, gateway: GatewayContext, channels: Channels, pulse: HeartbeatSettings, now_ms: Callable[[], int]
    ) -> None:
        self.pulse = pulse
        self.scope = trio.CancelScope()
        self.last = "none yet"  # how the latest one went
        self.failures = 0  # in a row
        self._gateway, self._now = gateway, now_ms
        self._channels = channels
        self._beats: HeartbeatTurns | None = None

    async def run(self) -> None:
        with self.scope:
            while await self._next_tick():
                try:
                    self.last = await self._beat()
                    self.failures = 0
                except CallFailed as error:
                    self.last, self.failures = f"failed: {error}", self.failures + 1
                    log.warning("the heartbeat of %s %s", self.pulse.agent_id, self.last)
                except Exception:
                    self.last, self.failures = "failed: internal error; see `clawherd logs`", self.failures + 1
                    log.exception("the heartbeat of %s failed", self.pulse.agent_id)

    async def _next_tick(self) -> bool:
        """Each failure in a row doubles the wait. False if there will never be another."""
        pause = min((2 ** min(self.failures, 20) - 1) * self.pulse.every_ms, _LONGEST_PAUSE_MS)
        while True:
            began = self._now()
            if (tick := self.pulse.next_tick(began + pause)) is None:
                return False
            while began <= (now := self._now()) < tick:
                await trio.sleep(min((tick - now) / 1000, _LONGEST_SLEEP))
            if now >= tick and self.pulse.is_active(now):
                return True

    async def _beat(self) -> str:
        checklist = await self._checklist()
        if not (checklist.text or checklist.tasks if checklist else self.pulse.config.prompt):
            return "nothing to check"
        if not self._beats:
            from supervisor.features.schedule.heartbeat_turn import HeartbeatTurns

            self._beats = HeartbeatTurns(self._gateway, self._channels.service, self.pulse, self._now)
        return await self._beats.beat(checklist, after_failure=self.failures > 0)

    async def _checklist(self) -> "Checklist | None":
        """The agent reads it: the supervisor opens no path that an agent can change."""
        from supervisor.features.schedule.checklist import read_checklist

        try:
            content = await self._gateway.agents[self.pulse.agent_id].call(FetchFile(_FILE, None, _MAX_FILE_BYTES))
        except CallFailed as error:
            if str(error).endswith(os.strerror(errno.ENOENT)):
                return None
            raise
        return read_checklist(content)
