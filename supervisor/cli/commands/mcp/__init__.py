"""Add and remove MCP servers, and see their tools."""

DEFAULT = "list"
