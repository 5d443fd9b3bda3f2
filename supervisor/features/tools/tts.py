"""Answers with a voice note."""

from agentproc.protocol.tools import ToolResult
from agentproc.shared.tool_arguments import define_tool, parse_arguments
from supervisor.features.media.arguments import TtsArguments
from supervisor.features.media.tts import send_voice_note
from supervisor.gateway.turns.tools import SupervisorTool, ToolUse


async def _run(use: ToolUse) -> ToolResult:
    return ToolResult.of_text(await send_voice_note(use, parse_arguments(TtsArguments, use.arguments).text))


TOOL = SupervisorTool(
    define_tool("tts", "Say plain text as a voice note in this chat, when asked to.", TtsArguments), _run
)
