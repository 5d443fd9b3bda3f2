"""Describes pictures with a vision model."""

from agentproc.protocol.tools import ToolResult
from agentproc.shared.tool_arguments import define_tool, parse_arguments
from supervisor.features.media.arguments import ImageArguments
from supervisor.features.media.vision import describe_images
from supervisor.gateway.turns.tools import SupervisorTool, ToolUse


async def _run(use: ToolUse) -> ToolResult:
    return ToolResult.of_text(await describe_images(use, parse_arguments(ImageArguments, use.arguments)))


TOOL = SupervisorTool(define_tool("image", "Ask a vision model about pictures, by path or URL.", ImageArguments), _run)
