"""From a server's config to the helper that talks to it."""

import math
import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

import msgspec

from agentproc.protocol.network import CommandNetwork
from supervisor.config.confinement.plan import plan_helper
from supervisor.config.keys import keys_in_url
from supervisor.config.schema.mcp import McpServerConfig, OwnMcpServerConfig
from supervisor.config.settings import Settings
from supervisor.features.mcp.names import server_prefixes
from supervisor.features.mcp.network import server_rules
from supervisor.features.mcp.requests import UseServer
from supervisor.gateway.on_demand import Helper

_SECRET_NAME = re.compile(r"key|token|secret|pass|credential|auth|cookie|(?<![a-z])pat$", re.IGNORECASE)


def server_helper(name: str, agent_id: str | None, settings: Settings) -> Helper:
    """`agent_id` is that of an agent whose network is not the default one, and which so has a process of its own."""

    def absolute(path: str | None) -> str | None:
        return path and str(settings.paths.expand(path))

    typed, own = settings.config.mcp.servers[name], settings.config.clawherd.mcp.get(name, OwnMcpServerConfig())
    server = msgspec.structs.replace(
        typed,
        command=absolute(typed.command) if (typed.command or "").startswith("~/") else typed.command,
        cwd=absolute(typed.cwd),
        client_cert=absolute(typed.client_cert),
        client_key=absolute(typed.client_key),
    )
    writable = [str(settings.paths.expand(path)) for path in own.writable]
    named = (path for path in _named_paths(server) if not any(map(path.is_relative_to, writable)))
    plan = plan_helper(
        settings.helper_confinement if own.confine else None,
        f"mcp-{server_prefixes(settings.config.mcp.servers)[name]}{f'@{agent_id}' if agent_id else ''}",
        writable=writable,
        readable=(
            *_safe_to_show(named, settings),
            *(str(settings.paths.expand(p)) for p in own.readable),
        ),
    )
    hint = f"; it is confined, and clawherd.mcp.{name}.readable and .writable open folders to it" if plan else ""
    idle_seconds = settings.config.mcp.session_idle_ttl_ms / 1000 or math.inf
    mode = server_rules(settings, name, agent_id).mode if plan and server.command else "open"
    network = None if mode == "open" else CommandNetwork(is_strict=mode != "public")
    greeting = UseServer(server, hint if server.command else "", network)
    return Helper("supervisor.features.mcp.process", greeting, plan, idle_seconds)


def server_secrets(server: McpServerConfig) -> Iterator[str]:
    """What to mask in its results and in the log. Other values, such as a folder, may rightly be in a result."""
    for name, value in (*server.env.items(), *server.headers.items()):
        if _SECRET_NAME.search(name):
            yield from (str(value), str(value).rpartition(" ")[2])  # also without its `Bearer`
    for text in (server.url or "", *server.args, *map(str, server.env.values())):
        yield from keys_in_url(text)


def _named_paths(server: McpServerConfig) -> Iterator[Path]:
    """What its config names. They may lie where a helper sees nothing, as in /tmp or the state directory."""
    if program := server.command and shutil.which(server.command):
        environment = Path(program).parent.parent
        yield environment if (environment / "pyvenv.cfg").exists() else Path(program)
    values = (*(argument.rpartition("=")[2] for argument in server.args), *map(str, server.env.values()))
    yield from map(Path, filter(None, (server.cwd, server.client_cert, server.client_key, *server.args, *values)))


def _safe_to_show(paths: Iterator[Path], settings: Settings) -> Iterator[str]:
    """Not the state directory, nor a workspace: an agent that wrote the server's code would have its secrets."""
    workspaces = [os.path.realpath(agent.spec.workspace.path) for agent in settings.agents.values()]
    for path in paths:
        if path.is_absolute() and os.path.exists(path):
            real = path.resolve()
            if not (settings.paths.state.resolve().is_relative_to(real) or any(map(real.is_relative_to, workspaces))):
                yield str(path)
