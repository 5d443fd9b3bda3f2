"""Make the running gateway take up the config on disk."""

import argparse

from agentproc.protocol.frames import CallFailed
from supervisor.base.output import add_json_option, print_json
from supervisor.config.paths import Paths
from supervisor.config.problems import ConfigError, Problem
from supervisor.gateway.control.client import call_gateway
from supervisor.gateway.control.requests import Reload


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--dry-run", action="store_true", help="only print what would change")
    add_json_option(parser)


def run(args: argparse.Namespace) -> None:
    try:
        changes = call_gateway(Paths.find(), Reload(args.dry_run))
    except CallFailed as error:
        if type(error) is CallFailed and error.kind == "invalid":
            raise ConfigError([Problem("", f"nothing was changed: {error}")]) from None
        raise
    if args.json:
        print_json({"applied": not args.dry_run, "changes": changes})
    elif changes:
        print("A reload would:" if args.dry_run else "Reloaded:", *changes, sep="\n  ")
    else:
        print("A reload would restart nothing." if args.dry_run else "Reloaded; nothing needed a restart.")
