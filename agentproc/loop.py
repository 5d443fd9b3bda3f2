"""The tool loop: ask the model, run what it calls, and repeat until it answers."""

from collections import Counter
from typing import Protocol

import msgspec

from agentproc.protocol.frames import CallFailed
from agentproc.protocol.messages import AssistantMessage, Message, ToolCall, ToolResultMessage, UserMessage, now_ms
from agentproc.protocol.tools import ToolResult
from agentproc.protocol.turns import MAX_REPEATS

MAX_ROUNDS = 200

_STOPPED = ToolResult.of_text(
    "interrupted, outcome unknown: the run was stopped while this call was under way.", is_error=True
)
_SKIPPED = ToolResult.of_text("The run was stopped before this call began.", is_error=True)


class LoopHistory(Protocol):
    def append(self, message: Message) -> None: ...
    async def sync(self) -> None: ...


class Steps(Protocol):
    async def ask(self) -> AssistantMessage: ...
    async def use(self, call: ToolCall) -> ToolResult: ...
    async def steering(self) -> list[UserMessage]: ...
    def ends_turn(self, message: AssistantMessage) -> bool: ...


async def converse(history: LoopHistory, steps: Steps, max_repeats: int | None = MAX_REPEATS) -> None:
    """However this ends, every tool call in `history` has a result."""
    repeats: Counter[int] = Counter()
    for _ in range(MAX_ROUNDS):
        message = await steps.ask()
        history.append(message)
        if not message.tool_calls:
            return
        for call, result in await _use_tools(history, steps, message.tool_calls):
            fingerprint = hash(msgspec.json.encode((call.name, call.arguments, result.content)))
            repeats[fingerprint] += 1
            if max_repeats and repeats[fingerprint] >= max_repeats:
                raise CallFailed(f"stopped: the model kept calling `{call.name}` with the same result", "loop")
        if steps.ends_turn(message):
            return
        for addition in await steps.steering():
            history.append(addition)
    raise CallFailed(f"stopped: the model was still calling tools after {MAX_ROUNDS} rounds", "loop")


async def _use_tools(history: LoopHistory, steps: Steps, calls: list[ToolCall]) -> list[tuple[ToolCall, ToolResult]]:
    finished: list[tuple[ToolCall, ToolResult]] = []
    try:
        await history.sync()  # Once a call is on disk, no crash makes it run twice.
        for call in calls:
            result = await steps.use(call)
            history.append(_as_message(call, result))
            finished.append((call, result))
    finally:
        for position, call in enumerate(calls[len(finished) :]):
            history.append(_as_message(call, _SKIPPED if position else _STOPPED))
    return finished


def _as_message(call: ToolCall, result: ToolResult) -> ToolResultMessage:
    return ToolResultMessage(call.id, call.name, result.content, result.is_error, now_ms(), result.details)
