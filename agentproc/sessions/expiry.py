"""Daily and idle resets. The agent's local time is its owner's."""

from datetime import datetime, timedelta

from agentproc.protocol.sessions import ResetPolicy


def expired(policy: ResetPolicy, started_ms: int, last_input_ms: int, now_ms: int) -> bool:
    if policy.background:
        return False
    if policy.idle_minutes and now_ms - last_input_ms > policy.idle_minutes * 60_000:
        return True
    if policy.at_hour is None:
        return False
    # Arithmetic on these is by the wall clock, so the hour holds on the days when clocks change.
    now = datetime.fromtimestamp(now_ms / 1000)
    boundary = now.replace(hour=policy.at_hour, minute=0, second=0, microsecond=0, fold=0)
    if boundary.timestamp() * 1000 > now_ms:
        boundary -= timedelta(days=1)
    return started_ms < boundary.timestamp() * 1000
