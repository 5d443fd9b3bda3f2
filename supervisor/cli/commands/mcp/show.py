"""Print a server's entry, with secrets masked."""

import argparse

from supervisor.cli.commands.mcp._as_config import run_config_command


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", help="every server's if left out")
    parser.add_argument("--json", action="store_true", help="it is JSON either way")


def run(args: argparse.Namespace) -> int:
    return run_config_command("get", args.name)
