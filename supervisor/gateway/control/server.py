"""The control socket. Whoever can open it is the owner: its folder is private, and hidden from agents."""

import socket
from functools import cache
from typing import TYPE_CHECKING, Any

import trio

from agentproc.protocol.link import Handlers, Items, Link
from agentproc.protocol.turns import TurnEvent
from supervisor.base.envelope import OPERATOR, Outcome
from supervisor.base.errors import UserError
from supervisor.base.visible_text import VisibleEvents
from supervisor.gateway.control.address import socket_address
from supervisor.gateway.control.requests import Chat, Reload, RestartAgent, Status
from supervisor.gateway.core.status import gather_status
from supervisor.gateway.turns.session_keys import operator_session
from supervisor.gateway.turns.submission import AwaitedReply, Submission, new_input

if TYPE_CHECKING:
    from supervisor.gateway.core.gateway import Gateway


async def serve_control(gateway: "Gateway", task_status: trio.TaskStatus[None] = trio.TASK_STATUS_IGNORED) -> None:
    handlers = cache(lambda: control_handlers(gateway))  # Features load their requests only once somebody calls.
    path = gateway.settings.paths.control_socket
    path.unlink(missing_ok=True)  # We hold the lock, so it is a dead gateway's.

    async def attend(stream: trio.SocketStream) -> None:
        await Link(socket.socket(fileno=stream.socket.detach()), handlers()).serve()

    with trio.socket.socket(socket.AF_UNIX) as listener:
        with socket_address(path) as address:
            await listener.bind(address)
        listener.listen()
        task_status.started()
        try:
            await trio.serve_listeners(attend, [trio.SocketListener(listener)])
        finally:
            path.unlink(missing_ok=True)


def control_handlers(gateway: "Gateway") -> Handlers:
    async def status(_: Status) -> dict[str, Any]:
        return await gather_status(gateway)

    async def reload(request: Reload) -> list[str]:
        return await gateway.reloader.reload(gateway, dry_run=request.dry_run)

    async def restart_agent(request: RestartAgent) -> None:
        worker = gateway.agents[gateway.settings.agent(request.agent_id).id].worker
        worker.restart()
        await worker.settled()

    async def chat(request: Chat, events: Items[TurnEvent]) -> Outcome:
        if not request.text.strip():
            raise UserError("the message is empty")
        agent_id, key = operator_session(gateway.settings, request.agent_id, request.session_key)
        reply = _StreamedReply(events, request.live)
        message = Submission(agent_id, key, new_input(request.text), OPERATOR, reply, request.options)
        message.command_text, message.queue_mode = request.text, request.queue_mode
        return await gateway.turns.ask(message)

    handlers = Handlers()
    handlers.add(Status, status)
    handlers.add(Reload, reload)
    handlers.add(RestartAgent, restart_agent)
    handlers.add_streaming(Chat, chat)
    for feature in gateway.features:
        feature.serve_control(handlers)
    return handlers


class _StreamedReply(AwaitedReply):
    def __init__(self, events: Items[TurnEvent], live: bool) -> None:
        super().__init__()
        self._events = events
        self._visible = VisibleEvents()
        self.live = live

    def event(self, event: TurnEvent) -> None:
        for shown in self._visible.of(event):
            self._events.post(shown)
