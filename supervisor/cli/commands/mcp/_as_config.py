"""A server's entry is one key of the config."""

from supervisor.base.errors import UserError
from supervisor.cli.main import run_cli


def run_config_command(command: str, name: str | None, *more: str) -> int:
    if name and '"' in name:
        raise UserError("a server's name cannot hold a quotation mark")
    return run_cli("config", command, f'mcp.servers["{name}"]' if name is not None else "mcp.servers", *more)
