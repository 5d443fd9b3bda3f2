"""Show what systemd knows of the service."""

import argparse

from supervisor.base.output import add_json_option
from supervisor.cli.commands.gateway._service import report
from supervisor.cli.options import accept_unused
from supervisor.config.paths import Paths


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--require-rpc", action="store_true", help="exit 1 unless the gateway answers")
    add_json_option(parser)
    accept_unused(parser, "--deep", "--no-probe", "--timeout=")


def run(args: argparse.Namespace) -> None:
    from supervisor.gateway.control.client import connect

    report(args)
    if args.require_rpc:
        connect(Paths.find()).close()
