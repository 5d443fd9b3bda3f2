"""`mcp`, and `clawherd.mcp`."""

from typing import Literal

from supervisor.config.schema.base import Count, GuardedSection, PositiveNumber, Section
from supervisor.config.schema.network import ServerNetwork

Value = str | bool | int | float


class ToolFilter(GuardedSection, frozen=True):
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()


class McpServerConfig(Section, frozen=True):
    IGNORED = "supportsParallelToolCalls supports_parallel_tool_calls oauth codex"
    RENAMED = {
        "workingDirectory": "cwd",
        "connect_timeout": "connectTimeout",
        "ssl_verify": "sslVerify",
        "client_cert": "clientCert",
        "client_key": "clientKey",
    }

    enabled: bool = True
    command: str | None = None
    args: tuple[str, ...] = ()
    env: dict[str, Value] = {}
    cwd: str | None = None
    url: str | None = None
    transport: Literal["stdio", "sse", "streamable-http"] | None = None
    type: str | None = None  # the transport, as other MCP clients' files name it
    headers: dict[str, Value] = {}
    auth: Literal["oauth"] | None = None
    ssl_verify: bool = True
    client_cert: str | None = None
    client_key: str | None = None
    timeout: PositiveNumber = 60
    request_timeout_ms: PositiveNumber | None = None
    connect_timeout: PositiveNumber = 30
    connection_timeout_ms: PositiveNumber | None = None
    tool_filter: ToolFilter = ToolFilter()

    @property
    def unusable(self) -> str | None:
        if self.auth:
            return "clawherd has no OAuth login for MCP; give a token in `headers`, and remove `auth`"
        if not self.command and not (self.url or "").lower().startswith(("http://", "https://")):
            return "it needs a `command`, or an http or https `url`"
        return None

    @property
    def request_seconds(self) -> float:
        return self.request_timeout_ms / 1000 if self.request_timeout_ms else self.timeout

    @property
    def connect_seconds(self) -> float:
        return self.connection_timeout_ms / 1000 if self.connection_timeout_ms else self.connect_timeout


class McpConfig(Section, frozen=True):
    servers: dict[str, McpServerConfig] = {}
    session_idle_ttl_ms: Count = 600_000  # 0 is never


class OwnMcpServerConfig(GuardedSection, frozen=True):
    confine: bool = True
    writable: tuple[str, ...] = ()
    readable: tuple[str, ...] = ()
    network: ServerNetwork | None = None
