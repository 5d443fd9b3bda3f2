"""What the model gives `cron`. The docstring is what it reads of the tool."""

import re
from typing import Annotated, Any, Literal

import msgspec

from agentproc.shared.tool_arguments import UNLISTED
from supervisor.base.errors import UserError
from supervisor.gateway.tool import SmallArguments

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


class Reminder(SmallArguments):
    """Set a reminder. at: a delay such as 20m or 3h, or a time such as 18:00."""

    text: str
    at: str
    daily: bool = False

    def in_full(self) -> dict[str, Any]:
        schedule = {"at": self.at}
        if self.daily:
            if not (clock := re.fullmatch(r"(\d\d?):(\d\d)", self.at.strip())):
                raise UserError("A daily reminder needs a time such as 18:00 in `at`.")
            schedule = {"expr": f"{int(clock[2])} {int(clock[1])} * * *"}
        return {"action": "add", "job": {"schedule": schedule, "payload": {"text": self.text}}}
