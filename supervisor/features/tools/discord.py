"""Sends to a Discord chat, and acts on messages there."""

from supervisor.features.messaging.tools import chat_tool

TOOL = chat_tool("discord")
