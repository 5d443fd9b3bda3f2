"""The `gateway` tool. Policy offers it to owners only."""

from typing import Annotated, Any, Literal

import msgspec

from supervisor.base.logs.secrets import SECRETS
from supervisor.features.admin.feature import Admin
from supervisor.gateway.tool import tool
from supervisor.gateway.turns.tools import ToolUse


class GatewayArguments(msgspec.Struct):
    """See this gateway's status or config, or change the config, which waits for the owner's approval."""

    action: Literal["status", "config.get", "config.patch"]
    path: Annotated[str, msgspec.Meta(description="For config.get, as in agents.defaults")] = ""
    raw: Annotated[str | dict[str, Any], msgspec.Meta(description="JSON merge patch; null removes a key")] = ""


@tool("gateway", GatewayArguments, Admin)
async def gateway(admin: Admin, use: ToolUse, given: GatewayArguments) -> str:
    from supervisor.features.admin.config_access import patch_config, read_config

    if given.action == "status":
        result = await admin.operations.status()
    elif given.action == "config.get":
        result = await read_config(use.gateway.settings, given.path)
    else:
        result = await patch_config(admin, use, given.raw)
    return SECRETS.mask(msgspec.json.encode(result).decode())
