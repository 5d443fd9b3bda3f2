"""Sends to a Discord chat, and acts on messages there."""

from supervisor.channels.tool import chat_tool

TOOL = chat_tool("discord")
