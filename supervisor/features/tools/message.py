"""Sends to a chat, and acts on messages there."""

from supervisor.features.messaging.tools import chat_tool

TOOL = chat_tool()
