"""Tools as both sides see them."""

from typing import Any

import msgspec

from agentproc.protocol.frames import Request
from agentproc.protocol.messages import Image, Text

AGENT_TOOLS = ("read", "write", "edit", "apply_patch", "exec", "process")


class ToolDefinition(msgspec.Struct, frozen=True):
    name: str
    description: str
    parameters: dict[str, Any]  # JSON Schema


class ToolResult(msgspec.Struct):
    content: list[Text | Image]
    is_error: bool = False
    details: Any = None

    @classmethod
    def of_text(cls, text: str, *, is_error: bool = False) -> "ToolResult":
        return cls([Text(text)], is_error)


class ToolsSpec(msgspec.Struct, frozen=True):
    """The settings of the tools that run in the agent's own process."""


class Mount(msgspec.Struct, frozen=True):
    host: str
    guest: str
    writable: bool


class SandboxView(msgspec.Struct, frozen=True):
    """What a sandboxed run's tools can see."""

    workdir: str
    workspace: str  # the host folder behind `workdir`
    mounts: tuple[Mount, ...]


class CheckTool(Request[None, None]):
    """Asked before each of the agent's own tools runs, so that a reload takes effect within a turn."""

    run_id: str
    model_ref: str
    name: str


class CallTool(Request[str, ToolResult]):
    """Run one of the supervisor's tools. The items are live output."""

    run_id: str
    model_ref: str
    name: str
    arguments: dict[str, Any]
