"""Show who connected where, and what was refused."""

import argparse

from supervisor.base.errors import UserError
from supervisor.base.output import add_json_option, print_json, print_table


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--agent", metavar="ID", help="only this agent's")
    parser.add_argument("--refused", action="store_true", help="only what was refused")
    parser.add_argument("--limit", type=int, default=100, metavar="N", help="the last N (default 100)")
    add_json_option(parser)


def run(args: argparse.Namespace) -> None:
    from datetime import datetime

    from supervisor.config.ids import normalize_agent_id
    from supervisor.config.network.attempts import with_port
    from supervisor.config.paths import Paths
    from supervisor.features.network.log import read_log

    if args.limit < 1:
        raise UserError("--limit must be 1 or more")
    connections = [
        each
        for each in read_log(Paths.find())
        if (not args.agent or each.agent_id == normalize_agent_id(args.agent))
        and (not args.refused or each.outcome == "refused")
    ][-args.limit :]
    if args.json:
        print_json(connections)
    elif connections:
        rows = [
            (
                f"{datetime.fromtimestamp(each.at_ms / 1000):%Y-%m-%d %H:%M:%S}",
                *(each.agent_id, each.holder, each.via, with_port(each.host or each.address, each.port), each.address),
                f"{each.outcome}, with {', '.join(each.keys)}" if each.keys else each.outcome,
            )
            for each in connections
        ]
        print_table(("time", "agent", "for", "via", "to", "address", "outcome"), rows)
    else:
        print("No such connection is on record.")
