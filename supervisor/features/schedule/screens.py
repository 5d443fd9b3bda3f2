"""Whether an answer that has no chat was seen on a screen."""

from collections.abc import Iterator
from contextlib import contextmanager

import trio

from supervisor.features.terminal.feature import Terminal


class Screens:
    """The open terminal chats and chat pages, which are where an answer goes that has no chat."""

    def __init__(self, terminal: Terminal) -> None:
        self.tell = terminal.tell
        self._watches: dict[trio.Event, tuple[str, ...]] = {}

    @contextmanager
    def watching(self, *session_keys: str) -> Iterator[trio.Event]:
        """The event is set when a screen shows the latest answers of one of these sessions."""
        shown = trio.Event()
        self._watches[shown] = session_keys
        try:
            yield shown
        finally:
            del self._watches[shown]

    def answers_shown(self, session_key: str) -> None:
        for shown, session_keys in self._watches.items():
            if session_key in session_keys:
                shown.set()
