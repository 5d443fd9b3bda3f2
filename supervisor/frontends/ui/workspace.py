"""Workspace files. The agent's own confined process opens them, since it could have planted any link there."""

from typing import Any

from agentproc.protocol.file_browser import ListFolder, ReadTextFile, WriteTextFile
from agentproc.protocol.frames import Request
from agentproc.protocol.link import Handlers
from supervisor.gateway.feature import GatewayContext


class InWorkspace(Request[None, Any], rename="camel"):
    agent_id: str
    request: ListFolder | ReadTextFile | WriteTextFile


def add_handlers(handlers: Handlers, gateway: GatewayContext) -> None:
    async def relay(call: InWorkspace) -> object:
        request: Request[None, Any] = call.request
        return await gateway.agents[call.agent_id].call(request)

    handlers.add(InWorkspace, relay)
