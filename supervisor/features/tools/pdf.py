"""Reads a PDF."""

from agentproc.protocol.tools import ToolResult
from agentproc.shared.tool_arguments import define_tool, parse_arguments
from supervisor.features.media.arguments import PdfArguments
from supervisor.features.media.vision import read_pdfs
from supervisor.gateway.turns.tools import SupervisorTool, ToolUse


async def _run(use: ToolUse) -> ToolResult:
    return ToolResult.of_text(await read_pdfs(use, parse_arguments(PdfArguments, use.arguments)))


TOOL = SupervisorTool(define_tool("pdf", "Read a PDF, by path or URL.", PdfArguments), _run)
