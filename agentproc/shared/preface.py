"""The line on when and from whom, which goes with each message so that the system prompt need not change."""

import json
import time

from agentproc.protocol.turns import UserInput

_FORMAT = "%a %Y-%m-%d %H:%M %Z"
_MAX_SENDER_CHARS = 120
_NO_BRACKETS = str.maketrans("[]［］", "()()")


def preface(input: UserInput) -> str:
    """Such as `[Sat 2027-01-02 10:05 CET, from "Ada"]`. No name can close its quotes or bracket, or start a line."""
    when = _local_time(input.received_ms // 1000, input.timezone)
    if not input.sender:
        return f"[{when}]"
    name = "".join(character if character.isprintable() else " " for character in input.sender[:_MAX_SENDER_CHARS])
    quoted = json.dumps(" ".join(name.translate(_NO_BRACKETS).split()), ensure_ascii=False)
    return f"[{when}, from {quoted}, {input.role}]" if input.role else f"[{when}, from {quoted}]"


def _local_time(seconds: int, zone: str | None) -> str:
    if not zone:
        return time.strftime(_FORMAT, time.localtime(seconds))
    from datetime import datetime
    from zoneinfo import ZoneInfo

    return datetime.fromtimestamp(seconds, ZoneInfo(zone)).strftime(_FORMAT)
