"""Add a server, or replace its entry."""

import argparse

from supervisor.cli.commands.mcp._as_config import run_config_command


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name")
    parser.add_argument("entry", help='JSON5, such as {command: "uvx", args: ["some-server"]}')


def run(args: argparse.Namespace) -> int:
    return run_config_command("set", args.name, args.entry, "--strict-json")
