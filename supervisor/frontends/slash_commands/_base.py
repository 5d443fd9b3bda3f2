"""Slash commands. Each module of this package is the command of that name.

A module has `async def run(call) -> str | None`, and the first line of its docstring is its line in `/help`.
"""

import logging
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

import msgspec

from agentproc.protocol.frames import CallFailed, describe_unexpected
from supervisor.base.discovery import load_member, members, summary
from supervisor.base.envelope import Outcome, QueueMode
from supervisor.base.errors import UserError
from supervisor.features.subagents.feature import Subagents

if TYPE_CHECKING:
    from supervisor.config.settings import AgentSettings
    from supervisor.gateway.core.gateway import Gateway
    from supervisor.gateway.turns.lane import Lane
    from supervisor.gateway.turns.submission import Submission

log = logging.getLogger("routing")

_PACKAGE = "supervisor.frontends.slash_commands"
_COMMAND = re.compile(r"\s*/([a-z][a-z_-]{0,31})(?:(?::|\s)(.*))?", re.IGNORECASE | re.DOTALL)
_ALIASES = {
    "thinking": "think",
    "t": "think",
    "v": "verbose",
    "id": "whoami",
    "commands": "help",
    "tell": "steer",
    "elev": "elevated",
    "skills": "skill",
}
_STOP_WORD = re.compile(
    r"\s*(?:please )?(?:stopp?|abort|halt|anhalten|aufhören|arr[eê]te|det[eé]n|detente|pare|стоп|остановись|прекрати"
    r"|停止|停下来|やめて|止めて|रुको|توقف)(?:,? please)?[\s.!…。\uff01]*",
    re.IGNORECASE,
)


class CommandCall(msgspec.Struct):
    gateway: "Gateway"
    lane: "Lane"
    submission: "Submission"
    argument: str

    @property
    def agent(self) -> "AgentSettings":
        return self.gateway.settings.agent(self.submission.agent_id)

    @property
    def session_key(self) -> str:
        return self.submission.session_key

    def forward(self, text: str, queue_mode: QueueMode | None = None, **options: object) -> None:
        """Send `text` to the agent in this message's place, with these `TurnOptions`. Then return `None`."""
        self.submission.options = msgspec.structs.replace(self.submission.options, **options)
        self.submission.input = msgspec.structs.replace(self.submission.input, text=text)
        self.submission.queue_mode = queue_mode or self.submission.queue_mode
        self.lane.enqueue(self.submission)

    async def stop_earlier(self) -> int:
        """End the run, the messages that came before this one, and the session's subagents."""
        stopped = self.lane.stop(lambda other: other.arrival < self.submission.arrival)
        return stopped + await self.gateway.feature(Subagents).stop(self.submission.agent_id, self.session_key)

    async def set_choice(self, name: str, choices: Sequence[str], current: str) -> str:
        """The whole of a command that shows, sets or clears one of the session's choices."""
        word = self.argument.lower()
        if not word:
            return f"{name.capitalize()} is {current}. Choices: {', '.join(choices)}, default."
        if word not in (*choices, "default"):
            raise UserError(f"{name.capitalize()} can be {', '.join(choices)} or default.")
        await self.gateway.preferences.set(self.session_key, **{name: None if word == "default" else word})
        return f"{name.capitalize()} is {'back to its default' if word == 'default' else f'now {word}'}."


def command_summaries() -> dict[str, str]:
    return {name: summary(load_member(_PACKAGE, name)) for name in members(_PACKAGE)}


def parse_command(text: str | None, reset_triggers: Sequence[str] = ()) -> tuple[str, str] | None:
    """The name and the argument, if the whole text is one of our commands. `/etc/hosts` is not."""
    for trigger in reset_triggers if text else ():
        if found := re.fullmatch(rf"\s*{re.escape(trigger)}(?:\s(.*))?", text or "", re.IGNORECASE | re.DOTALL):
            return "new", (found[1] or "").strip()
    if text and (found := _COMMAND.fullmatch(text)):
        name = _ALIASES.get(found[1].lower(), found[1].lower())
        if name in members(_PACKAGE):
            return name, (found[2] or "").strip()
    return None


def is_stop_word(text: str) -> bool:
    """Whether the whole message asks to stop, as people do who know no commands."""
    return bool(_STOP_WORD.fullmatch(text))


async def run_command(gateway: "Gateway", lane: "Lane", submission: "Submission", name: str, argument: str) -> None:
    try:
        answer = await load_member(_PACKAGE, name).run(CommandCall(gateway, lane, submission, argument))
        if answer is not None:
            lane.dismiss(submission, Outcome("command", answer))
    except CallFailed as error:
        lane.dismiss(submission, Outcome("failed", str(error), cause=error.kind))
    except Exception as error:
        log.exception("/%s failed", name)
        lane.dismiss(submission, Outcome("failed", describe_unexpected(error), cause="error"))
    finally:
        lane.command_ended()
