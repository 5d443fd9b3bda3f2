"""One session, as a terminal reaches it. Each call connects afresh, so the gateway may restart between two."""

from collections.abc import Callable

import msgspec

from agentproc.protocol.frames import Request
from agentproc.protocol.turns import TurnEvent
from supervisor.base.envelope import Outcome, TurnOptions
from supervisor.config.paths import Paths
from supervisor.gateway.control.client import call_gateway
from supervisor.gateway.control.requests import Chat

EXIT_COMMANDS = ("/exit", "/quit")


class HistoryLine(msgspec.Struct):
    by_user: bool
    text: str


class Opening(msgspec.Struct):
    agent_id: str
    session_key: str
    model_ref: str | None
    commands: dict[str, str]  # each one's summary, by name
    earlier: list[HistoryLine]


class OpenChat(Request[None, Opening]):
    agent_id: str | None
    session_key: str | None
    history_limit: int


class Listen(Request[tuple[str, str], None]):
    """Never ends. Each item is a session's key, and what was said there with no caller waiting, such as a reminder."""


class Shown(Request[None, None]):
    """What `Listen` brought for this session is for the screen that asked."""

    session_key: str


class TerminalSession(msgspec.Struct, frozen=True):
    """Its methods block, and raise `CallFailed`."""

    paths: Paths
    agent_id: str | None
    session_key: str | None
    options: TurnOptions

    def open(self, history_limit: int) -> Opening:
        return call_gateway(self.paths, OpenChat(self.agent_id, self.session_key, history_limit))

    def listen(self, on_said: Callable[[tuple[str, str]], None]) -> None:
        call_gateway(self.paths, Listen(), on_said, timeout=None)

    def confirm_shown(self, session_key: str) -> None:
        call_gateway(self.paths, Shown(session_key))

    def say(self, text: str, on_event: Callable[[TurnEvent], None], *, live: bool) -> Outcome:
        """A `live` message streams its answer, and may steer a running turn. Any other gets a turn of its own."""
        chat = Chat(text, self.agent_id, self.session_key, live, None if live else "followup", self.options)
        return call_gateway(self.paths, chat, on_event, timeout=None)
