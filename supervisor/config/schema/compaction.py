"""`agents.defaults.compaction` and `agents.defaults.contextPruning`."""

from typing import Annotated, Literal

import msgspec

from supervisor.config.schema.base import Count, Positive, Section

Ratio = Annotated[float, msgspec.Meta(ge=0, le=1)]


class MemoryFlushConfig(Section, frozen=True):
    IGNORED = "forceFlushTranscriptBytes"

    enabled: bool | None = None
    model: str | None = None
    soft_threshold_tokens: Count | None = None
    prompt: str | None = None
    system_prompt: str | None = None


class MidTurnPrecheck(Section, frozen=True):
    enabled: bool = True


class CompactionConfig(Section, frozen=True):
    IGNORED = """provider qualityGuard postCompactionSections truncateAfterCompaction maxActiveTranscriptBytes
        maxHistoryShare recentTurnsPreserve postIndexSync"""

    # Every compaction is in pieces and every model call is checked, so these two ask for what is always done.
    mode: Literal["default", "safeguard"] | None = None
    mid_turn_precheck: MidTurnPrecheck | None = None
    model: str | None = None
    reserve_tokens: Count | None = None
    reserve_tokens_floor: Count | None = None
    keep_recent_tokens: Positive | None = None
    timeout_seconds: Positive | None = None
    identifier_policy: Literal["strict", "off", "custom"] | None = None
    identifier_instructions: str | None = None
    custom_instructions: str | None = None
    notify_user: bool | None = None
    memory_flush: MemoryFlushConfig = MemoryFlushConfig()


class SoftTrim(Section, frozen=True):
    max_chars: Count | None = None
    head_chars: Count | None = None
    tail_chars: Count | None = None


class HardClear(Section, frozen=True):
    enabled: bool | None = None
    placeholder: str | None = None


class PrunedTools(Section, frozen=True):
    allow: tuple[str, ...] = ()
    deny: tuple[str, ...] = ()


class PruningConfig(Section, frozen=True):
    mode: Literal["off", "cache-ttl"] = "cache-ttl"
    ttl: str | None = None
    keep_last_assistants: Count | None = None
    soft_trim_ratio: Ratio | None = None
    hard_clear_ratio: Ratio | None = None
    min_prunable_tool_chars: Count | None = None
    soft_trim: SoftTrim = SoftTrim()
    hard_clear: HardClear = HardClear()
    tools: PrunedTools = PrunedTools()
