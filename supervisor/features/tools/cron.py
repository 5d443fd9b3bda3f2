"""The `cron` tool."""

from typing import Annotated, Any, Literal

import msgspec

from agentproc.protocol.tools import ToolResult
from agentproc.shared.tool_arguments import UNLISTED, define_tool, parse_arguments
from supervisor.gateway.turns.tools import SupervisorTool, ToolUse

_DESCRIPTION = (
    "Schedule reminders and recurring work. Results come to this chat. "
    'job: {name, schedule: {at: ISO time or "20m"} | {everyMs} | {expr: cron, tz?}, '
    "payload: {text: a reminder, in this conversation} | {message: a self-contained task, in a fresh session}, "
    'delivery?: {channel, to} | {mode: "none"}, enabled?}. patch: the parts of job to change.'
)
_UNLISTED = msgspec.Meta(extra=UNLISTED)


class Arguments(msgspec.Struct, rename="camel"):
    action: Literal["add", "list", "get", "update", "remove", "run", "runs", "status", "wake"]
    job: dict[str, Any] = {}
    job_id: str = ""
    patch: dict[str, Any] = {}
    id: Annotated[str, _UNLISTED] = ""
    text: Annotated[str, msgspec.Meta(description="For wake")] = ""
    mode: Annotated[Literal["now", "next-heartbeat"], _UNLISTED] = "now"


async def _run(use: ToolUse) -> ToolResult:
    from supervisor.features.schedule.tool_use import CronAction

    result = await CronAction(use, parse_arguments(Arguments, use.arguments)).perform()
    return ToolResult.of_text(msgspec.json.encode(result).decode())


TOOL = SupervisorTool(define_tool("cron", _DESCRIPTION, Arguments), _run)
