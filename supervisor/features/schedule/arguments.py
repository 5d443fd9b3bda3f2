"""What the model gives `cron`. The docstring is what it reads of the tool."""

from typing import Annotated, Any, Literal

import msgspec

from agentproc.shared.tool_arguments import UNLISTED

_UNLISTED = msgspec.Meta(extra=UNLISTED)


class CronArguments(msgspec.Struct, rename="camel"):
    """Schedule reminders and recurring work. Results come to this chat.
    job: {name, schedule: {at: ISO time or "20m"} | {everyMs} | {expr: cron, tz?},
    payload: {text: a reminder, in this conversation} | {message: a self-contained task, in a fresh session},
    delivery?: {channel, to} | {mode: "none"}, enabled?}. patch: the parts of job to change.
    """

    action: Literal["add", "list", "get", "update", "remove", "run", "runs", "status", "wake"]
    job: dict[str, Any] = {}
    job_id: str = ""
    patch: dict[str, Any] = {}
    id: Annotated[str, _UNLISTED] = ""
    text: Annotated[str, msgspec.Meta(description="For wake")] = ""
    mode: Annotated[Literal["now", "next-heartbeat"], _UNLISTED] = "now"
