"""Has the owner asked for the folder that confinement kept from a tool call."""

import os
import re
from contextlib import suppress

import msgspec

from agentproc.confinement.explain import ClosedPath
from agentproc.protocol.confinement import AskForFolder
from agentproc.protocol.frames import CallFailed
from agentproc.protocol.link import Link
from agentproc.protocol.messages import Text, ToolCall
from agentproc.protocol.tools import ToolResult
from agentproc.protocol.turns import RunTurn

_CHANGING_TOOLS = ("write", "edit", "apply_patch")


async def ask_for_folder(
    link: Link, turn: RunTurn, call: ToolCall, closed: ClosedPath, result: ToolResult
) -> ToolResult:
    """`result`, with the owner's no if there was one. After a yes this process is replaced, so it does not return."""
    if turn.sandbox or (turn.space and not turn.space.is_owners):
        return result
    # A shell says the same of a hidden file whether it was to be read or written.
    redirection = rf">\s*(\S*|[\"'][^\"'\n]*){re.escape(os.path.basename(closed.path))}"
    is_redirected = bool(re.search(redirection, str(call.arguments.get("command", ""))))
    writing = closed.writing or is_redirected or call.name in _CHANGING_TOOLS
    with suppress(CallFailed):
        if answer := await link.call(AskForFolder(turn.run_id, closed.path, writing)):
            return msgspec.structs.replace(result, content=[*result.content, Text(f"\n{answer}")])
    return result
