"""An MCP server with one tool, which fetches a URL. It speaks the protocol itself, to start quickly."""

import json
import sys
from urllib.request import urlopen


def answer(method, parameters):
    if method == "initialize":
        info = {"name": "web", "version": "1"}
        return {"protocolVersion": parameters["protocolVersion"], "capabilities": {"tools": {}}, "serverInfo": info}
    if method == "tools/list":
        return {
            "tools": [{"name": "get", "inputSchema": {"type": "object", "properties": {"url": {"type": "string"}}}}]
        }
    if method != "tools/call":
        return None
    try:
        text = urlopen(parameters["arguments"]["url"]).read().decode()
    except OSError as error:
        text = str(error)
    return {"content": [{"type": "text", "text": text}]}


for request in map(json.loads, sys.stdin):
    if "id" in request:
        result = answer(request["method"], request.get("params"))
        outcome = {"result": result} if result else {"error": {"code": -32601, "message": "no such method"}}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **outcome}), flush=True)
