"""The `gateway` tool. Policy offers it to owners only."""

from typing import Annotated, Any, Literal

import msgspec

from agentproc.protocol.tools import ToolResult
from agentproc.shared.tool_arguments import define_tool, parse_arguments
from supervisor.base.logs.secrets import SECRETS
from supervisor.features.tools._config_access import patch_config, read_config
from supervisor.gateway.core.status import gather_status
from supervisor.gateway.turns.tools import SupervisorTool, ToolUse

_DESCRIPTION = "See this gateway's status or config, or change the config, which waits for the owner's approval."


class _Arguments(msgspec.Struct):
    action: Literal["status", "config.get", "config.patch"]
    path: Annotated[str, msgspec.Meta(description="For config.get, as in agents.defaults")] = ""
    raw: Annotated[str | dict[str, Any], msgspec.Meta(description="JSON merge patch; null removes a key")] = ""


async def _run(use: ToolUse) -> ToolResult:
    given = parse_arguments(_Arguments, use.arguments)
    if given.action == "status":
        result = await gather_status(use.gateway)
    elif given.action == "config.get":
        result = await read_config(use.gateway.settings, given.path)
    else:
        result = await patch_config(use, given.raw)
    return ToolResult.of_text(SECRETS.mask(msgspec.json.encode(result).decode()))


TOOL = SupervisorTool(define_tool("gateway", _DESCRIPTION, _Arguments), _run)
