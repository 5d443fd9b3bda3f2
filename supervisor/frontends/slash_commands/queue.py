"""Show or set what a message does during a turn: steer, followup, collect or interrupt."""

import re

from supervisor.base.durations import parse_duration
from supervisor.base.errors import UserError
from supervisor.frontends.slash_commands._base import CommandCall
from supervisor.gateway.turns.queueing import DROP_POLICIES, MODES, queue_rules

_USAGE = "/queue steer|followup|collect|interrupt|default debounce:500ms cap:20 drop:summarize|old|new"
_LONGEST_DEBOUNCE = 300  # Nothing cuts the wait short, so a slip would silence the session.


async def run(call: CommandCall) -> str:
    choices: dict[str, str | None] = {}
    for word in call.argument.lower().split():
        choices |= _parse(word)
    if choices:
        await call.gateway.preferences.set(call.session_key, **choices)
    rules = queue_rules(call.gateway, call.session_key, call.submission.origin.channel)
    return f"Queue: {rules.mode}, debounce {rules.debounce_ms} ms, cap {rules.cap}, drop {rules.drop}."


def _parse(word: str) -> dict[str, str | None]:
    if word in ("default", "reset"):
        return dict.fromkeys(("queue", "debounce", "cap", "drop"))
    if word in MODES:
        return {"queue": MODES[word]}
    if word[:9] in ("debounce:", "debounce=") and (seconds := parse_duration(word[9:], "ms")) is not None:
        if seconds > _LONGEST_DEBOUNCE:
            raise UserError(f"The debounce can be at most {_LONGEST_DEBOUNCE}s.")
        return {"debounce": str(round(seconds * 1000))}
    if found := re.fullmatch(rf"(cap)[:=]([1-9][0-9]{{0,2}})|(drop)[:=]({'|'.join(DROP_POLICIES)})", word):
        return {found[1] or found[3]: found[2] or found[4]}
    raise UserError(f"Usage: {_USAGE}")
