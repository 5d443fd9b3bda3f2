"""An MCP server for tests, on the official package. With an argument, it serves HTTP on that descriptor."""

import io
import os
import sys
from pathlib import Path

import anyio
from mcp.server.mcpserver import Image, MCPServer
from mcp.server.mcpserver.exceptions import ToolError

server = MCPServer("test", log_level="CRITICAL")
queries = []


@server.tool()
def query_db(sql: str) -> str:
    """Run a query."""
    if not sql:
        raise ToolError("the query is empty")
    queries.append(sql)
    return f"query {len(queries)}: {sql}"


@server.tool(name="env.get")
def variable(name: str) -> str:
    return os.environ.get(name, "unset")


@server.tool()
def read(path: str) -> str:
    try:
        return Path(path).read_text()
    except OSError:
        return "cannot read"


@server.tool()
def chart():
    from PIL import Image as Pillow

    Pillow.new("RGB", (8, 8), "red").save(encoded := io.BytesIO(), "PNG")
    return [Image(data=encoded.getvalue(), format="png"), Image(data=b"damaged", format="png")]


@server.tool()
async def hang() -> str:
    await anyio.sleep_forever()


@server.tool()
def crash() -> str:
    os._exit(1)


def serve_http(descriptor):
    import socket

    import uvicorn
    from starlette.responses import Response

    app = server.streamable_http_app()

    async def guarded(scope, receive, send):
        is_known = dict(scope.get("headers", ())).get(b"authorization") == f"Bearer {os.environ['TOKEN']}".encode()
        await (app if is_known or scope["type"] != "http" else Response(status_code=401))(scope, receive, send)

    uvicorn.Server(uvicorn.Config(guarded, log_level="error")).run([socket.socket(fileno=descriptor)])


serve_http(int(sys.argv[1])) if sys.argv[1:] else server.run()
