"""A server's entry is one key of the config."""

from supervisor.cli.main import run_verb
from supervisor.errors import UserError


def run_config_verb(verb: str, name: str | None, *more: str) -> int:
    if name and '"' in name:
        raise UserError("a server's name cannot hold a quotation mark")
    return run_verb("config", verb, f'mcp.servers["{name}"]' if name is not None else "mcp.servers", *more)
