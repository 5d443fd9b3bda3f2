"""`session`."""

from typing import Annotated, Literal

import msgspec

from supervisor.config.schema.base import Count, GuardedSection, Positive, Section
from supervisor.config.schema.bindings import DmScope

TypingMode = Literal["never", "instant", "thinking", "message"]


class Reset(Section, frozen=True):
    mode: Literal["daily", "idle"] | None = None
    at_hour: Annotated[int, msgspec.Meta(ge=0, le=23)] | None = None
    idle_minutes: Count | None = None


class ResetByType(Section, frozen=True):
    RENAMED = {"dm": "direct"}

    direct: Reset | None = None
    group: Reset | None = None
    thread: Reset | None = None


class SendMatch(GuardedSection, frozen=True):
    channel: str | None = None
    chat_type: Literal["direct", "dm", "group", "channel"] | None = None
    key_prefix: str | None = None
    raw_key_prefix: str | None = None


class SendRule(GuardedSection, frozen=True):
    action: Literal["allow", "deny"]
    match: SendMatch = SendMatch()


class SendPolicy(GuardedSection, frozen=True):
    default: Literal["allow", "deny"] = "allow"
    rules: tuple[SendRule, ...] = ()


class AgentToAgent(Section, frozen=True):
    max_ping_pong_turns: Count | None = None


class Maintenance(Section, frozen=True):
    IGNORED = "rotateBytes highWaterBytes"
    RENAMED = {"pruneDays": "pruneAfter"}

    mode: Literal["enforce", "warn"] = "enforce"
    prune_after: str | float | None = None
    max_entries: Positive | None = None
    reset_archive_retention: str | float | bool | None = None
    max_disk_bytes: str | Positive | None = None


class SessionConfig(Section, frozen=True):
    IGNORED = "store typingIntervalSeconds writeLock threadBindings"

    scope: Literal["per-sender", "global"] = "per-sender"
    dm_scope: DmScope | None = None
    identity_links: dict[str, tuple[str, ...]] = {}
    main_key: str | None = None
    reset_triggers: tuple[str, ...] | None = None
    idle_minutes: Count | None = None
    reset: Reset | None = None
    reset_by_type: ResetByType | None = None
    reset_by_channel: dict[str, Reset] = {}
    typing_mode: TypingMode | None = None
    send_policy: SendPolicy = SendPolicy()
    agent_to_agent: AgentToAgent = AgentToAgent()
    maintenance: Maintenance = Maintenance()
