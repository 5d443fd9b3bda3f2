"""A server's entry is one key of the config."""

from supervisor.cli.main import run_verb


def run_config_verb(verb: str, name: str | None, *more: str) -> int:
    return run_verb("config", verb, f'mcp.servers["{name}"]' if name is not None else "mcp.servers", *more)
