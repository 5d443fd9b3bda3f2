"""Tells a terminal chat what it shows when it opens, and what is said between its turns."""

from functools import partial

import trio

from agentproc.protocol.link import Handlers, Items
from supervisor.gateway.feature import Feature


class Terminal(Feature):
    _listeners: frozenset[Items[tuple[str, str]]] = frozenset()

    def serve_control(self, handlers: Handlers) -> None:
        from supervisor.features.terminal.conversation import Listen, OpenChat, Shown
        from supervisor.features.terminal.opening import note_shown, open_chat

        handlers.add(OpenChat, partial(open_chat, self.gateway))
        handlers.add(Shown, partial(note_shown, self.gateway))
        handlers.add_streaming(Listen, self._listen)

    def tell(self, session_key: str, text: str) -> None:
        """Show it in each terminal that has this session open."""
        for listener in self._listeners if text else ():
            listener.post((session_key, text))

    async def _listen(self, _: object, listener: Items[tuple[str, str]]) -> None:
        self._listeners |= {listener}
        try:
            await trio.sleep_forever()
        finally:
            self._listeners -= {listener}
