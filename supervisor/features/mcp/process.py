"""The helper that talks to one MCP server. A server that is a program runs as its child, confined with it."""

import logging

import trio

from agentproc.protocol.link import Items, Link
from agentproc.protocol.tools import ToolDefinition, ToolResult
from agentproc.shared.worker import exit_with_descendants, worker_handlers
from supervisor.features.mcp.connection import ServerConnection
from supervisor.features.mcp.requests import CallServerTool, ListTools, UseServer
from supervisor.features.mcp.results import definition_of, result_of
from supervisor.gateway.processes.child import connect


class _Service:
    _connection: ServerConnection

    def __init__(self, nursery: trio.Nursery) -> None:
        self._nursery = nursery

    async def use(self, request: UseServer) -> None:
        self._connection = ServerConnection(request, self._nursery)

    async def list_tools(self, _: ListTools, begun: Items[None]) -> list[ToolDefinition]:
        begun.post(None)
        return await self._definitions()

    async def call(self, request: CallServerTool, listed: Items[list[ToolDefinition]]) -> ToolResult:
        listed.post(await self._definitions())
        return result_of(await self._connection.call(request.name, request.arguments))

    async def _definitions(self) -> list[ToolDefinition]:
        return list(map(definition_of, await self._connection.tools()))


async def _serve() -> None:
    async with trio.open_nursery() as nursery:
        service, handlers = _Service(nursery), worker_handlers()
        handlers.add(UseServer, service.use)
        handlers.add_streaming(ListTools, service.list_tools)
        handlers.add_streaming(CallServerTool, service.call)
        connection = connect("mcp")
        logging.getLogger().setLevel(logging.WARNING)
        for library in ("mcp", "client"):  # They log a traceback for each failure that they also raise.
            logging.getLogger(library).setLevel(logging.CRITICAL)
        await Link(connection, handlers).serve()
        nursery.cancel_scope.cancel()


if __name__ == "__main__":
    trio.run(_serve)
    exit_with_descendants(0)
