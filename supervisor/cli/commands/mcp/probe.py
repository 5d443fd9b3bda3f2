"""Have the gateway ask the servers for their tools now."""

import argparse

from supervisor.base.output import add_json_option
from supervisor.cli.commands.mcp._report import print_reports
from supervisor.config.paths import Paths


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", help="one server (default: all)")
    add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    from supervisor.features.mcp.requests import ProbeServers
    from supervisor.gateway.control.client import call_gateway

    reports = call_gateway(Paths.find(), ProbeServers(args.name), timeout=None)
    print_reports(reports, as_json=args.json)
    return int(any(report.enabled and report.error for report in reports))
