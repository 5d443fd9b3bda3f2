"""Remove a server."""

import argparse

from supervisor.cli.verbs.mcp._as_config import run_config_verb


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name")


def run(args: argparse.Namespace) -> int:
    return run_config_verb("unset", args.name)
