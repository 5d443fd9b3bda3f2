"""Restart the service, after its running turns."""

import argparse

from supervisor.base.output import add_json_option
from supervisor.cli.commands.gateway._service import control_and_report
from supervisor.cli.options import accept_unused


def configure(parser: argparse.ArgumentParser) -> None:
    add_json_option(parser)
    accept_unused(parser, "--safe", "--force", "--skip-deferral")


def run(args: argparse.Namespace) -> None:
    control_and_report("restart", args)
