"""One turn, played through in the template against a stand-in for the supervisor."""

import socket
import tempfile

import msgspec
import trio

from agentproc.agent import serve_agent
from agentproc.protocol.frames import pack
from agentproc.protocol.lifecycle import AgentSpec, Ping
from agentproc.protocol.link import Handlers, Items, Link
from agentproc.protocol.messages import now_ms
from agentproc.protocol.models import ModelCall, ModelSpec
from agentproc.protocol.sessions import ResetPolicy, SessionsSpec
from agentproc.protocol.tools import AGENT_TOOLS, ToolDefinition, ToolsSpec
from agentproc.protocol.turns import ModelChoice, RunTurn, UserInput
from agentproc.protocol.workspace import WorkspaceSpec
from agentproc.workspace.prepare import prepare_workspace

# In memory, so that no sync waits for a disk.
_STAGE = "/dev/shm"
_REPLY = {"choices": [{"delta": {"content": "Hello."}, "finish_reason": "stop"}], "usage": {"prompt_tokens": 1}}


def rehearse() -> None:
    """It starts no thread and leaves no file or descriptor, so the process is still fit to fork."""
    with tempfile.TemporaryDirectory(dir=_STAGE) as folder:
        spec = AgentSpec("main", WorkspaceSpec(f"{folder}/work", folder), SessionsSpec(f"{folder}/talk"), ToolsSpec())
        prepare_workspace(spec.workspace)
        trio.run(_direct, spec)


async def _direct(spec: AgentSpec) -> None:
    async def reply(_: ModelCall, items: Items[bytes]) -> None:
        await items.send(b"data: %b\n\ndata: [DONE]\n\n" % msgspec.json.encode(_REPLY))

    handlers = Handlers()
    handlers.add_streaming(ModelCall, reply)
    ours, theirs = socket.socketpair()
    link = Link(ours, handlers)
    inputs = [UserInput("input", "Hello.", now_ms())]
    choices = [ModelChoice(ModelSpec("provider", "model", max_tokens=1), (*AGENT_TOOLS, "tool"))]
    tools = pack([ToolDefinition("tool", "", {})])
    async with trio.open_nursery() as nursery:
        nursery.start_soon(serve_agent, spec, theirs)
        nursery.start_soon(link.serve)
        await link.call(RunTurn("run", "agent:main:main", inputs, choices, ResetPolicy(0), supervisor_tools=tools))
        await link.call(Ping())
        link.close()
