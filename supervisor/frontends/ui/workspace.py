"""Workspace files. The agent's own confined process opens them, since it could have planted any link there."""

from typing import TYPE_CHECKING, Any

from agentproc.protocol.file_browser import ListFolder, ReadTextFile, WriteTextFile
from agentproc.protocol.frames import Request
from agentproc.protocol.link import Handlers

if TYPE_CHECKING:
    from supervisor.gateway.core.gateway import Gateway


class InWorkspace(Request[None, Any], rename="camel"):
    agent_id: str
    request: ListFolder | ReadTextFile | WriteTextFile


def add_handlers(handlers: Handlers, gateway: "Gateway") -> None:
    async def relay(call: InWorkspace) -> object:
        request: Request[None, Any] = call.request
        return await gateway.agents[call.agent_id].call(request)

    handlers.add(InWorkspace, relay)
