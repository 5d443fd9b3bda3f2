"""See the MCP servers and their tools."""
