"""The commands that set how a conversation queues messages, reports tool calls and listens in a group."""

import re

from supervisor.base.durations import parse_duration
from supervisor.base.errors import UserError
from supervisor.gateway.turns.commands import CommandCall, SlashCommand
from supervisor.gateway.turns.plan import is_verbose
from supervisor.gateway.turns.queueing import DROP_POLICIES, MODES, queue_rules

_USAGE = "/queue steer|followup|collect|interrupt|default debounce:500ms cap:20 drop:summarize|old|new"
_LONGEST_DEBOUNCE = 300  # Nothing cuts the wait short, so a slip would silence the session.


def slash_commands() -> list[SlashCommand]:
    return [
        SlashCommand(
            "queue", "Show or set what a message does during a turn: steer, followup, collect or interrupt.", _queue
        ),
        SlashCommand("verbose", "Show or set whether each tool call is announced.", _verbose, aliases=("v",)),
        SlashCommand(
            "activation", "Show or set whether this group must mention the agent: mention, always.", _activation
        ),
    ]


async def _queue(call: CommandCall) -> str:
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


async def _verbose(call: CommandCall) -> str:
    current = "on" if is_verbose(call.gateway, call.agent, call.session_key) else "off"
    return await call.set_choice("verbose", ("on", "off"), current)


async def _activation(call: CommandCall) -> str:
    origin = call.submission.origin
    if not origin.is_group:
        raise UserError("/activation applies only in a group chat.")
    if call.argument and call.gateway.household.owners and not origin.is_owner:
        raise UserError("Only an owner can change this.", "denied")
    current = call.gateway.preferences.get(call.session_key, "activation") or "as the config has it"
    return await call.set_choice("activation", ("mention", "always"), current)
