"""Sends to a Slack chat, and acts on messages there."""

from supervisor.channels.tool import chat_tool

TOOL = chat_tool("slack")
