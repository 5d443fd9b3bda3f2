"""Stop the service, after its running turns."""

import argparse

from supervisor.base.output import add_json_option
from supervisor.cli.commands.gateway._service import control_and_report


def configure(parser: argparse.ArgumentParser) -> None:
    add_json_option(parser)


def run(args: argparse.Namespace) -> None:
    control_and_report("stop", args)
