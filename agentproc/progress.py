"""Notices a turn whose tool calls get nowhere."""

import re
from collections import Counter

from agentproc.protocol.messages import Text, ToolCall
from agentproc.protocol.tools import ToolResult

# A call that succeeds after this long was waiting for something, and costs little however often it is made.
_WAITING_SECONDS = 5
# Clock times, timestamps, durations, load averages and random ids differ on every call.
_VOLATILE = re.compile(
    r"\d\d?:\d\d(?::\d\d)?(?:[.,]\d+)?|\d{9,}|\b\d+(?:\.\d+)? ?(?:[mµun]?s|secs?|seconds)\b|\b\d+[.,]\d\d(?=, |$)"
    r"|\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b",
    re.MULTILINE,
)
_NUMBER = re.compile(r"\b\d+\b")
_NO_OUTPUT = "(no output)"


class Progress:
    """Counts the repeats of each call: the same result for the same arguments, or for other numbers in them."""

    def __init__(self) -> None:
        self._counts: Counter[int] = Counter()
        self._this_round: set[int] = set()

    def next_round(self) -> None:
        self._this_round.clear()

    def repeats(self, call: ToolCall, result: ToolResult, seconds: float) -> int:
        """Record the call, and say how often it has now been made to no effect."""
        if _is_waiting(call, result, seconds):
            return 0
        arguments = call.arguments_json
        shown = tuple(_VOLATILE.sub("", part.text) if isinstance(part, Text) else part.data for part in result.content)
        same = hash((call.name, arguments, shown))
        self._counts[same] += 1
        if result.is_error:  # An error often quotes the number that was tried.
            return max(self._counts[same], self._alike(call, tuple(_NUMBER.sub("", text) for text in shown)))
        # Real work can look like this too, such as switching numbered lamps, so it gets twice the limit.
        return max(self._counts[same], 0 if shown == (_NO_OUTPUT,) else self._alike(call, shown) // 2)

    def _alike(self, call: ToolCall, shown: tuple[str, ...]) -> int:
        """Calls made together count once, since the model had seen none of their results."""
        key = hash((_NUMBER.sub("", call.arguments_json), shown, call.name))
        self._counts[key] += key not in self._this_round
        self._this_round.add(key)
        return self._counts[key]


def _is_waiting(call: ToolCall, result: ToolResult, seconds: float) -> bool:
    still_running = isinstance(result.details, dict) and result.details.get("status") == "running"
    return call.name == "process" if still_running else seconds >= _WAITING_SECONDS and not result.is_error
