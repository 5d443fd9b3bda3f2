"""Stopping the commands that a session has left running in its agent, on the host or in a sandbox."""

import trio

from agentproc.protocol.frames import CallFailed, LinkClosed
from agentproc.protocol.sandbox import StopCommands, StoppedCommands
from supervisor.gateway.processes.worker import WorkerState
from supervisor.gateway.state import GatewayState

_TIMEOUT_SECONDS = 30


async def stop_commands(
    gateway: GatewayState, agent_id: str, session_key: str, holder: str | None = None
) -> StoppedCommands:
    """An agent that is not running has none, and is not started for this. Raises `CallFailed` if it does not answer.

    With `holder`, only that person's commands are stopped.
    """
    host = gateway.agents.hosts.get(agent_id)
    if not host or host.worker.state is not WorkerState.RUNNING:
        return StoppedCommands(0, [])
    with trio.move_on_after(_TIMEOUT_SECONDS):
        try:
            return await host.call(StopCommands(session_key, holder))
        except LinkClosed:  # Its commands end with it.
            return StoppedCommands(0, [])
    raise CallFailed(f"Agent {agent_id} does not answer, so its background commands may still be running.")
