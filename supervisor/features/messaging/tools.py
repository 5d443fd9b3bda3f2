"""The `message` tool, and its twins that are named after one network."""

from agentproc.protocol.tools import ToolDefinition, ToolResult
from supervisor.gateway.turns.tools import SupervisorTool, ToolUse

ACTIONS = ("send", "react", "read", "edit", "delete", "pin", "unpin")
_TEXT = {"type": "string"}


def chat_tool(channel: str | None = None) -> SupervisorTool:
    """`message`, or the tool of one channel."""
    properties = {
        "action": {"type": "string", "enum": list(ACTIONS)},
        "message": _TEXT,
        "media": {"type": "string", "description": "Path of a file to send"},
        "target": {"type": "string", "description": "Chat or person id. Default: the current chat"},
        **({} if channel else {"channel": _TEXT}),
        "threadId": _TEXT,
        "messageId": {"type": "string", "description": "Default for react: the message being answered"},
        "emoji": _TEXT,
    }
    where = f"a {channel.title()} chat" if channel else "a chat"
    description = f"Send a message or file to {where}, or act on a message there. Your ordinary reply needs no call."
    parameters = {"type": "object", "properties": properties, "required": ["action"]}

    async def run(use: ToolUse) -> ToolResult:
        from supervisor.features.messaging.actions import ChatAction

        return ToolResult.of_text(await ChatAction(use, channel).perform())

    return SupervisorTool(ToolDefinition(channel or "message", description, parameters), run)
