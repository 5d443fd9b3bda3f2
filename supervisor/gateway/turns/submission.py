"""A message on its way to an agent, from wherever it came, and where its answer goes."""

import secrets
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import trio

from agentproc.protocol.messages import Image, now_ms
from agentproc.protocol.turns import TurnEvent, UserInput
from supervisor.base.envelope import Origin, Outcome, QueueMode, TurnOptions

if TYPE_CHECKING:
    from supervisor.gateway.turns.run import Run


class Reply:
    """Where the answer to one message goes."""

    # Whether it wants text deltas and tool output.
    live = False

    def started(self, run: "Run") -> None:
        """The message leads a run. Called again when the run resumes after a crash or a reload."""

    def event(self, event: TurnEvent) -> None:
        """Must not block: all of the agent's sessions share the task that calls it."""

    async def finish(self, outcome: Outcome) -> None:
        """Called once. The session's next turn waits for it, so it stores the outcome and does not deliver it."""


class AwaitedReply(Reply):
    """For a caller who waits."""

    def __init__(self) -> None:
        self._finished = trio.Event()
        self._outcome = Outcome("stopped")

    async def finish(self, outcome: Outcome) -> None:
        self._outcome = outcome
        self._finished.set()

    async def outcome(self) -> Outcome:
        await self._finished.wait()
        return self._outcome


@dataclass(eq=False)
class Submission:
    agent_id: str
    session_key: str
    input: UserInput
    origin: Origin
    reply: Reply
    options: TurnOptions = field(default_factory=TurnOptions)
    # The message as typed, if its sender may use slash commands.
    command_text: str | None = None
    # `None` follows the session's `/queue`, with its cap and debounce.
    queue_mode: QueueMode | None = None
    # How many more times its run may be resumed when the agent dies under it.
    resumes: int = 0
    # Set by its lane.
    arrival: int = 0
    abridged: bool = False

    def can_share_turn(self, other: "Submission") -> bool:
        return (self.origin, self.options) == (other.origin, other.options)


def new_input(text: str, images: list[Image] | None = None) -> UserInput:
    """An input that has no id of its own from a network."""
    return UserInput(secrets.token_hex(8), text, now_ms(), images=images or [])
