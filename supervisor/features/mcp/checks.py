"""MCP servers that cannot be used as they are written."""

from collections.abc import Iterator

from supervisor.config.problems import Problem, suggestion, warning
from supervisor.config.settings import Settings


def check(settings: Settings) -> Iterator[Problem]:
    servers = settings.config.mcp.servers
    for name, server in servers.items():
        if server.enabled and server.unusable:
            yield warning(f"mcp.servers.{name}", f"is skipped: {server.unusable}")
    for name in settings.config.clawherd.mcp:
        if name not in servers:
            yield warning(f"clawherd.mcp.{name}", f"mcp.servers has no such server{suggestion(name, servers)}")
