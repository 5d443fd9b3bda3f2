"""Remove a server."""

import argparse

from supervisor.cli.commands.mcp._as_config import run_config_command


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name")


def run(args: argparse.Namespace) -> int:
    return run_config_command("unset", args.name)
