"""`messages` and `commands`."""

from typing import Literal

from supervisor.config.schema.agents import GroupChat, VisibleReplies
from supervisor.config.schema.base import Count, GuardedSection, Positive, Section
from supervisor.config.schema.channels import AckScope
from supervisor.config.schema.media import TtsConfig

QueueMode = Literal["steer", "followup", "collect", "interrupt"]


class QueueConfig(Section, frozen=True):
    mode: QueueMode = "steer"
    by_channel: dict[str, QueueMode] = {}
    debounce_ms: Count | None = None
    debounce_ms_by_channel: dict[str, Count] = {}
    cap: Positive = 20
    drop: Literal["old", "new", "summarize"] = "summarize"


class InboundConfig(Section, frozen=True):
    debounce_ms: Count = 0
    by_channel: dict[str, Count] = {}


class MessagesConfig(Section, frozen=True):
    IGNORED = "messagePrefix usageTemplate statusReactions suppressToolErrors"

    response_prefix: str | None = None
    ack_reaction: str | None = None
    ack_reaction_scope: AckScope | None = None
    remove_ack_after_reply: bool = False
    visible_replies: VisibleReplies | None = None
    group_chat: GroupChat = GroupChat()
    queue: QueueConfig = QueueConfig()
    inbound: InboundConfig = InboundConfig()
    tts: TtsConfig = TtsConfig()


class CommandsConfig(GuardedSection, frozen=True):
    IGNORED = """nativeSkills bash bashForegroundMs config mcp plugins debug restart useAccessGroups ownerDisplay
        ownerDisplaySecret"""

    text: bool = True
    native: bool | Literal["auto"] = "auto"
    owner_allow_from: tuple[str | int, ...] = ()
    allow_from: dict[str, tuple[str | int, ...]] | None = None
