"""What happens to a message that arrives during a run: the session's choice, else the channel's, else the config's."""

from dataclasses import dataclass

from supervisor.base.envelope import QueueMode
from supervisor.gateway.state import GatewayState

# With the names that older OpenClaw configs use.
MODES: dict[str, QueueMode] = {
    "steer": "steer",
    "followup": "followup",
    "collect": "collect",
    "interrupt": "interrupt",
    "queue": "steer",
    "steer-backlog": "followup",
    "steer+backlog": "followup",
}
DROP_POLICIES = ("summarize", "old", "new")


@dataclass(frozen=True)
class QueueRules:
    mode: QueueMode
    debounce_ms: int
    cap: int
    drop: str


def queue_rules(gateway: GatewayState, session_key: str, channel: str) -> QueueRules:
    config = gateway.settings.config.messages.queue

    def first(preference: str, *configured: object) -> str:
        chosen = gateway.preferences.get(session_key, preference)
        return str(next(value for value in (chosen, *configured) if value is not None))

    return QueueRules(
        mode=MODES.get(first("queue", config.by_channel.get(channel), config.mode, "steer"), "steer"),
        debounce_ms=int(first("debounce", config.debounce_ms_by_channel.get(channel), config.debounce_ms, 500)),
        cap=int(first("cap", config.cap if (config.cap or 0) >= 1 else None, 20)),
        drop=first("drop", config.drop, "summarize"),
    )
