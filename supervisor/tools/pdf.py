"""Reads a PDF."""

from agentproc.protocol.tool_arguments import define_tool, parse_arguments
from agentproc.protocol.tools import ToolResult
from supervisor.media.arguments import PdfArguments
from supervisor.media.looking import read_pdfs
from supervisor.tools._base import SupervisorTool, ToolUse


async def _run(use: ToolUse) -> ToolResult:
    return ToolResult.of_text(await read_pdfs(use, parse_arguments(PdfArguments, use.arguments)))


TOOL = SupervisorTool(define_tool("pdf", "Read a PDF, by path or URL.", PdfArguments), _run)
