"""What the command line can ask of any gateway. Features add their own requests."""

from typing import Any

from agentproc.protocol.frames import Request
from agentproc.protocol.turns import TurnEvent
from supervisor.base.envelope import Outcome, QueueMode, TurnOptions
from supervisor.config.problems import Problem


class Status(Request[None, dict[str, Any]]):
    pass


class Reload(Request[None, list[str]]):
    """The answer comes once the config on disk is live, and lists what changed."""

    dry_run: bool = False


class CheckAddress(Request[None, Problem | None]):
    """Why the gateway could not move its HTTP port there. The port that it has is not in its way."""

    host: str
    port: int


class RestartAgent(Request[None, None]):
    agent_id: str


class Chat(Request[TurnEvent, Outcome]):
    """A message or a slash command from the owner. Hanging up stops its run."""

    text: str
    agent_id: str | None = None
    session_key: str | None = None
    live: bool = False
    # `None` follows the session's `/queue`, so the outcome may be `merged`.
    queue_mode: QueueMode | None = "followup"
    options: TurnOptions = TurnOptions()
