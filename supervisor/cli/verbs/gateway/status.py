"""Show what systemd knows of the service."""

import argparse

from supervisor.cli.output import add_json_option
from supervisor.cli.verbs.gateway._service import report


def configure(parser: argparse.ArgumentParser) -> None:
    add_json_option(parser)


def run(args: argparse.Namespace) -> None:
    report(args)
