"""Tells a terminal chat what it shows when it opens, and what is said between its turns."""

from contextlib import suppress

import trio

from agentproc.protocol.frames import CallFailed
from agentproc.protocol.link import Handlers, Items
from agentproc.protocol.messages import Message, Text, ToolResultMessage, UserMessage
from agentproc.protocol.sessions import ReadMessages
from supervisor.channels.text.visible import visible
from supervisor.commands._base import command_summaries
from supervisor.gateway.feature import Feature
from supervisor.terminal.conversation import Listen, OpenChat, Opening, Said
from supervisor.turns.plan import session_models
from supervisor.turns.session_keys import operator_session


class Terminal(Feature):
    _listeners: frozenset[Items[tuple[str, str]]] = frozenset()

    def serve_control(self, handlers: Handlers) -> None:
        handlers.add(OpenChat, self._open)
        handlers.add_streaming(Listen, self._listen)

    def tell(self, session_key: str, text: str) -> None:
        """Show it in each terminal that has this session open."""
        for listener in self._listeners if text else ():
            listener.post((session_key, text))

    async def _listen(self, _: Listen, listener: Items[tuple[str, str]]) -> None:
        self._listeners |= {listener}
        try:
            await trio.sleep_forever()
        finally:
            self._listeners -= {listener}

    async def _open(self, request: OpenChat) -> Opening:
        gateway = self.gateway
        agent_id, key = operator_session(gateway.settings, request.agent_id, request.session_key)
        opening = Opening(agent_id, key, None, command_summaries(), [])
        # What keeps an agent from answering is told when it is asked something.
        with suppress(CallFailed):
            opening.model_ref = session_models(gateway, gateway.settings.agent(agent_id), key)[0].ref
            if request.history_limit:
                page = await gateway.agents[agent_id].call(ReadMessages(key, request.history_limit))
                opening.earlier = [said for said in map(_said, page.messages) if said.text.strip()]
        return opening


def _said(message: Message) -> Said:
    blocks = [Text(message.content)] if isinstance(message.content, str) else message.content
    text = "".join(block.text for block in blocks if isinstance(block, Text))
    if isinstance(message, UserMessage):
        return Said(True, text)
    return Said(False, "" if isinstance(message, ToolResultMessage) else visible(text, exact=True))


FEATURE = Terminal
