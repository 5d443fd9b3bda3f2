"""A running agent: it answers the supervisor's calls until the socket closes."""

import socket

import trio

from agentproc.prompt.system import SystemPrompt
from agentproc.protocol.frames import CallFailed
from agentproc.protocol.lifecycle import AgentSpec
from agentproc.protocol.link import Items, Link
from agentproc.protocol.turns import RunTurn, TurnEvent, TurnResult
from agentproc.protocol.worker import worker_handlers
from agentproc.sessions.store import SessionStore
from agentproc.tools.toolbox import Toolbox
from agentproc.turn import Agent, Turn


async def serve_agent(spec: AgentSpec, connection: socket.socket) -> None:
    handlers = worker_handlers()
    link = Link(connection, handlers)
    sessions = SessionStore(spec)
    async with trio.open_nursery() as nursery:
        agent = Agent(spec, link, SystemPrompt(spec), Toolbox(spec, link, nursery))

        async def run_turn(request: RunTurn, events: Items[TurnEvent]) -> TurnResult:
            try:
                async with sessions.open(request.session_key, request.reset) as session:
                    return await Turn(agent, request, session, events.post).run()
            except OSError as error:
                raise CallFailed(f"the conversation could not be stored: {error}") from error

        handlers.add_streaming(RunTurn, run_turn)
        sessions.handlers(handlers)
        nursery.start_soon(sessions.run)
        await link.serve()
        nursery.cancel_scope.cancel()
    sessions.flush()
