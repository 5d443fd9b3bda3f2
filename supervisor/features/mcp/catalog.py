"""The tools that each server last listed. They are kept on disk, so that a turn needs no server to be running."""

import hashlib
import logging
import time
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path

import msgspec

from agentproc.protocol.tools import ToolDefinition
from agentproc.shared.disk import replace_file
from supervisor.config.schema.mcp import McpServerConfig, ToolFilter
from supervisor.config.settings import Settings
from supervisor.features.mcp.names import server_prefixes, tool_name
from supervisor.features.mcp.requests import ServerReport

_VERSION = 1
_RETRY_SECONDS = 300
_STALE_SECONDS = 86_400


class Listing(msgspec.Struct, frozen=True):
    fingerprint: str
    asked_at: float
    tools: list[ToolDefinition] | None
    error: str | None = None

    @property
    def is_due(self) -> bool:
        """Whether to ask again."""
        return abs(time.time() - self.asked_at) > (_RETRY_SECONDS if self.error else _STALE_SECONDS)


class McpTool(msgspec.Struct, frozen=True):
    server: str
    own_name: str  # as its server knows it
    definition: ToolDefinition


class _File(msgspec.Struct):
    version: int
    servers: dict[str, Listing]


class Catalog:
    """Each server's last list of tools, kept on disk. A list counts only while the server's config is unchanged."""

    def __init__(self, settings: Settings) -> None:
        self._path: Path = settings.paths.own / "mcp-tools.json"
        try:
            stored = msgspec.json.decode(self._path.read_bytes(), type=_File)
        except (OSError, msgspec.DecodeError):  # The servers are simply asked again.
            stored = _File(_VERSION, {})
        self._listings = stored.servers if stored.version == _VERSION else {}

    def listing(self, name: str, server: McpServerConfig) -> Listing | None:
        found = self._listings.get(name)
        return found if found and found.fingerprint == _fingerprint(server) else None

    def record(self, name: str, server: McpServerConfig, answer: list[ToolDefinition] | str) -> None:
        """`answer` is its tools, or why it gave none. A failure leaves the tools that it listed before."""
        before = self.listing(name, server)
        tools, error = (before.tools if before else None, answer) if isinstance(answer, str) else (answer, None)
        self._listings[name] = Listing(_fingerprint(server), time.time(), tools, error)

    def save(self) -> None:
        """Blocks."""
        try:
            replace_file(self._path, msgspec.json.encode(_File(_VERSION, self._listings)))
        except OSError as error:
            logging.getLogger("mcp").warning("%s cannot be written: %s", self._path, error.strerror)

    def offers(self, settings: Settings) -> dict[str, McpTool]:
        """By the name that a model sees, in a fixed order."""
        taken: set[str] = set()
        offers = {}
        servers = enabled_servers(settings)
        for server, prefix in server_prefixes(servers).items():
            listing = self.listing(server, servers[server])
            for tool in _filtered((listing and listing.tools) or [], servers[server].tool_filter):
                name = tool_name(prefix, tool.name, taken)
                offers[name] = McpTool(server, tool.name, msgspec.structs.replace(tool, name=name))
        return dict(sorted(offers.items()))

    def reports(self, settings: Settings) -> Iterator[ServerReport]:
        offers, enabled = self.offers(settings), enabled_servers(settings)
        for name, server in settings.config.mcp.servers.items():
            listing = self.listing(name, server)
            tools = [tool for tool, offer in offers.items() if offer.server == name]
            is_known = listing is not None and listing.tools is not None
            yield ServerReport(name, name in enabled, tools if is_known else None, listing.error if listing else None)


def enabled_servers(settings: Settings) -> dict[str, McpServerConfig]:
    return {
        name: server for name, server in settings.config.mcp.servers.items() if server.enabled and not server.unusable
    }


def _filtered(tools: list[ToolDefinition], rules: ToolFilter) -> Iterator[ToolDefinition]:
    for tool in sorted(tools, key=lambda tool: tool.name):
        included, excluded = (
            any(fnmatchcase(tool.name, pattern.strip()) for pattern in patterns)
            for patterns in (rules.include, rules.exclude)
        )
        if (included or not rules.include) and not excluded:
            yield tool


def _fingerprint(server: McpServerConfig) -> str:
    """Leaves out the values of `env` and `headers`, which a command that fetches no secrets cannot know."""
    facts = server.command, server.args, server.cwd, server.url, sorted(server.env), sorted(server.headers)
    return hashlib.sha256(msgspec.json.encode(facts)).hexdigest()[:32]
