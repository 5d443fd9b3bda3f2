"""An agent's heartbeat settings, and when its heartbeats are due."""

import zlib
from datetime import datetime
from pathlib import Path

import msgspec

from supervisor.base.durations import parse_duration
from supervisor.config.policy.overlay import overlay
from supervisor.config.schema.root import Config
from supervisor.config.schema.schedule import HeartbeatConfig
from supervisor.config.settings import AgentSettings, Settings

USUAL_INTERVAL = "30m"
ALERT_WAITING = "its alert is waiting for the network"
_MINUTE_MS = 60_000
_DAY_MINUTES = 1440


class HeartbeatSettings(msgspec.Struct, frozen=True):
    agent_id: str
    config: HeartbeatConfig
    every_ms: int
    zone_name: str | None

    def next_tick(self, after_ms: int) -> int | None:
        """Ticks stand on a fixed grid, so that restarts neither add nor put off any. Agents' grids differ.

        One outside the active hours moves to their start, or a long interval could miss them every day.
        """
        tick = after_ms + self.every_ms - (after_ms - zlib.crc32(self.agent_id.encode()) * 1000) % self.every_ms
        minutes = range(tick - tick % _MINUTE_MS + _MINUTE_MS, tick + 2 * _DAY_MINUTES * _MINUTE_MS, _MINUTE_MS)
        return tick if self.is_active(tick) else next(filter(self.is_active, minutes), None)

    def state_file(self, settings: Settings) -> Path:
        return settings.paths.own / f"heartbeat-{self.agent_id}.json"

    def is_active(self, at_ms: int) -> bool:
        hours = self.config.active_hours
        if not (hours.start or hours.end):
            return True
        from supervisor.features.schedule.times import zone

        local = datetime.fromtimestamp(at_ms / 1000, zone(self.zone_name) if self.zone_name else None)
        start, end = _minutes(hours.start or "0:00"), _minutes(hours.end or "24:00")
        now = local.hour * 60 + local.minute
        return start <= now < end if start <= end else not end <= now < start


def heartbeat_config(config: Config, agent: AgentSettings) -> HeartbeatConfig:
    return overlay(HeartbeatConfig(), *filter(None, (config.agents.defaults.heartbeat, agent.config.heartbeat)))


def heartbeat_settings_of(settings: Settings, agent: AgentSettings) -> HeartbeatSettings | None:
    """The default agent has one, unless some agents have a `heartbeat` of their own: then only those do."""
    if not agent.config.heartbeat and (
        agent.id != settings.default_agent or any(each.config.heartbeat for each in settings.agents.values())
    ):
        return None
    own = heartbeat_config(settings.config, agent)
    if not (seconds := parse_duration(USUAL_INTERVAL if own.every is None else own.every)):
        return None
    named, users = own.active_hours.timezone, settings.config.agents.defaults.user_timezone
    zone_name = users if named in (None, "user") else None if named == "local" else named
    return HeartbeatSettings(agent.id, own, max(round(seconds * 1000), 1000), zone_name)


def _minutes(time: str) -> int:
    hours, minutes = time.split(":")
    return int(hours) * 60 + int(minutes)
