"""Describes pictures with a vision model."""

from agentproc.protocol.tool_arguments import define_tool, parse_arguments
from agentproc.protocol.tools import ToolResult
from supervisor.media.arguments import ImageArguments
from supervisor.media.looking import describe_images
from supervisor.tools._base import SupervisorTool, ToolUse


async def _run(use: ToolUse) -> ToolResult:
    return ToolResult.of_text(await describe_images(use, parse_arguments(ImageArguments, use.arguments)))


TOOL = SupervisorTool(define_tool("image", "Ask a vision model about pictures, by path or URL.", ImageArguments), _run)
