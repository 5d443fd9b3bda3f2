"""Slash commands: what a feature declares, and how a message is recognised as one."""

import logging
import re
from collections.abc import Awaitable, Callable, Iterable, Sequence

import msgspec

from agentproc.protocol.frames import CallFailed, describe_unexpected
from supervisor.base.envelope import Outcome, QueueMode
from supervisor.base.errors import UserError
from supervisor.config.people.access import Access, resolve_access
from supervisor.config.settings import AgentSettings
from supervisor.gateway.state import GatewayState
from supervisor.gateway.turns.lane import Lane
from supervisor.gateway.turns.run import Submission

log = logging.getLogger("routing")

_COMMAND = re.compile(r"\s*/([a-z][a-z_-]{0,31})(?:(?::|\s)(.*))?", re.IGNORECASE | re.DOTALL)
_STOP_WORD = re.compile(
    r"\s*(?:please )?(?:stopp?|abort|halt|anhalten|aufhören|arr[eê]te|det[eé]n|detente|pare|стоп|остановись|прекрати"
    r"|停止|停下来|やめて|止めて|रुको|توقف)(?:,? please)?[\s.!…。\uff01]*",
    re.IGNORECASE,
)


class CommandCall(msgspec.Struct):
    """One use of a command. It answers by returning text, or passes text on to the agent with `forward`."""

    gateway: GatewayState
    lane: "Lane"
    submission: "Submission"
    argument: str

    @property
    def agent(self) -> "AgentSettings":
        return self.gateway.settings.agent(self.submission.agent_id)

    @property
    def session_key(self) -> str:
        return self.submission.session_key

    @property
    def access(self) -> Access:
        """Whose conversation this is, and who gave the command."""
        return self.access_of(self.submission)

    def access_of(self, message: Submission) -> Access:
        """What a message of this session runs with."""
        return resolve_access(self.gateway.household, self.agent, self.session_key, message.origin, message.options)

    def forward(self, text: str, queue_mode: QueueMode | None = None, **options: object) -> None:
        """Send `text` to the agent in this message's place, with these `TurnOptions`. Then return `None`."""
        self.submission.options = msgspec.structs.replace(self.submission.options, **options)
        self.submission.input = msgspec.structs.replace(self.submission.input, text=text)
        self.submission.queue_mode = queue_mode or self.submission.queue_mode
        self.lane.enqueue(self.submission)

    async def set_choice(self, name: str, choices: Sequence[str], current: str) -> str:
        """The whole of a command that shows, sets or clears one of the session's choices."""
        word = self.argument.lower()
        if not word:
            return f"{name.capitalize()} is {current}. Choices: {', '.join(choices)}, default."
        if word not in (*choices, "default"):
            raise UserError(f"{name.capitalize()} can be {', '.join(choices)} or default.")
        await self.gateway.preferences.set(self.session_key, **{name: None if word == "default" else word})
        return f"{name.capitalize()} is {'back to its default' if word == 'default' else f'now {word}'}."


class SlashCommand(msgspec.Struct, frozen=True):
    name: str
    summary: str  # its line in `/help`
    run: Callable[[CommandCall], Awaitable[str | None]]
    aliases: tuple[str, ...] = ()


class CommandTable:
    """Every feature's slash commands."""

    def __init__(self, commands: Iterable[SlashCommand]) -> None:
        self._commands = {command.name: command for command in sorted(commands, key=lambda command: command.name)}
        self._aliases = {alias: command.name for command in self._commands.values() for alias in command.aliases}

    def summaries(self) -> dict[str, str]:
        return {name: command.summary for name, command in self._commands.items()}

    def parse(self, text: str) -> tuple[str, str] | None:
        """The name and the argument, if the whole text is one of our commands. `/etc/hosts` is not."""
        if not (found := _COMMAND.fullmatch(text)):
            return None
        typed = found[1].lower()
        name = self._aliases.get(typed, typed)
        return (name, (found[2] or "").strip()) if name in self._commands else None

    async def run(self, name: str, call: CommandCall) -> None:
        """Never raises: a failure is the message's outcome."""
        lane, submission = call.lane, call.submission
        try:
            answer = await self._commands[name].run(call)
            if answer is not None:
                lane.dismiss(submission, Outcome("command", answer))
        except CallFailed as error:
            lane.dismiss(submission, Outcome("failed", str(error), cause=error.kind))
        except Exception as error:
            log.exception("/%s failed", name)
            lane.dismiss(submission, Outcome("failed", describe_unexpected(error), cause="error"))
        finally:
            lane.command_ended()


def after_reset_trigger(text: str, triggers: Sequence[str]) -> str | None:
    """The rest of a message that begins with one of `session.resetTriggers`."""
    for trigger in triggers:
        if found := re.fullmatch(rf"\s*{re.escape(trigger)}(?:\s(.*))?", text, re.IGNORECASE | re.DOTALL):
            return (found[1] or "").strip()
    return None


def is_stop_word(text: str) -> bool:
    """Whether the whole message asks to stop, as people do who know no commands."""
    return bool(_STOP_WORD.fullmatch(text))
