"""Replace the older part of a conversation with a summary."""

import argparse

from supervisor.base.errors import UserError
from supervisor.base.output import add_json_option, print_json


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("key", help="as `sessions` lists it")
    parser.add_argument("--agent", metavar="ID", help="an agent other than the default one")
    add_json_option(parser)


def run(args: argparse.Namespace) -> None:
    from supervisor.config.paths import Paths
    from supervisor.gateway.control.client import call_gateway
    from supervisor.gateway.control.requests import Chat

    outcome = call_gateway(Paths.find(), Chat("/compact", args.agent, args.key), timeout=None)
    if outcome.kind != "answered":
        raise UserError(outcome.text or f"the compaction was {outcome.kind}")
    if args.json:
        print_json({"ok": True, "key": args.key, "message": outcome.answer})
    else:
        print(outcome.answer)
