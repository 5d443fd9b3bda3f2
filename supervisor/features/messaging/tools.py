"""The `message` tool, and its twins that are named after one network."""

from functools import partial

from agentproc.protocol.tools import ToolDefinition
from supervisor.channels.feature import Channels
from supervisor.config.policy.messaging import ACTIONS
from supervisor.config.settings import AgentSettings, Settings
from supervisor.gateway.tool import Tool
from supervisor.gateway.turns.tools import ToolUse

_TEXT = {"type": "string"}


def _describe(channel: str | None) -> ToolDefinition:
    properties = {
        "action": {"type": "string", "enum": list(ACTIONS)},
        "message": _TEXT,
        "media": {"type": "string", "description": "Path of a file to send"},
        "target": {"type": "string", "description": "Id, or household name. Default: the current chat"},
        **({} if channel else {"channel": _TEXT}),
        "threadId": _TEXT,
        "messageId": {"type": "string", "description": "Default for react: the message being answered"},
        "emoji": _TEXT,
    }
    where = f"a {channel.title()} chat" if channel else "a chat"
    description = f"Send a message or file to {where}, or act on a message there. Your ordinary reply needs no call."
    parameters = {"type": "object", "properties": properties, "required": ["action"]}
    return ToolDefinition(channel or "message", description, parameters)


def _chat_tool(channel: str | None) -> Tool:
    async def perform(channels: Channels, use: ToolUse) -> str:
        from supervisor.features.messaging.actions import ChatAction

        return await ChatAction(channels.service, use, channel).perform()

    def is_available(settings: Settings, _agent: AgentSettings) -> bool:
        return channel in settings.config.channels if channel else bool(settings.config.channels.networks)

    return Tool(channel or "message", partial(_describe, channel), Channels, perform, is_available)


message = _chat_tool(None)
discord = _chat_tool("discord")
slack = _chat_tool("slack")
