"""Ask whether the gateway answers. Exits 1 if it does not."""

import argparse

from supervisor.base.output import add_json_option, print_json
from supervisor.cli.options import accept_unused
from supervisor.config.paths import Paths
from supervisor.gateway.control.client import call_gateway
from supervisor.gateway.control.requests import Status


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--timeout", type=int, default=10_000, metavar="MS")
    add_json_option(parser)
    accept_unused(parser, "--verbose", "--debug")


def run(args: argparse.Namespace) -> None:
    status = call_gateway(Paths.find(), Status(), timeout=min(max(args.timeout, 1), 3_600_000) / 1000)
    if args.json:
        print_json({"ok": True, **status})
    else:
        print(f"Gateway: {status['gateway']['state']}")
        for worker in status["agents"] + status["channels"]:
            print(f"{worker['id']}: {worker['state']}")
