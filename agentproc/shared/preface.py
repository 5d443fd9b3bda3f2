"""The line on when and from whom, which goes with each message so that the system prompt need not change."""

import json
import time

from agentproc.protocol.turns import UserInput

_MAX_SENDER_CHARS = 120
_NO_BRACKETS = str.maketrans("[]［］", "()()")


def preface(input: UserInput) -> str:
    """Such as `[Sat 2027-01-02 10:05 CET, from "Ada"]`. No name can close its quotes or bracket, or start a line."""
    when = time.strftime("%a %Y-%m-%d %H:%M %Z", time.localtime(input.received_ms // 1000))
    if not input.sender:
        return f"[{when}]"
    name = "".join(character if character.isprintable() else " " for character in input.sender[:_MAX_SENDER_CHARS])
    return f"[{when}, from {json.dumps(' '.join(name.translate(_NO_BRACKETS).split()), ensure_ascii=False)}]"
