"""Show the latest requests, with who asked and who decided."""

import argparse

from supervisor.base.errors import UserError
from supervisor.base.output import add_json_option, print_json, print_table


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--limit", type=int, default=50, help="how many (default: 50)")
    add_json_option(parser)


def run(args: argparse.Namespace) -> None:
    from datetime import datetime

    from supervisor.config.paths import Paths
    from supervisor.features.approvals.history import read_history

    if args.limit < 1:
        raise UserError("--limit must be at least 1")
    entries = list(read_history(Paths.find()))[-args.limit :]
    if args.json:
        print_json(entries)
    elif entries:
        rows = [
            (
                f"{datetime.fromtimestamp(each.ended_at_ms / 1000):%Y-%m-%d %H:%M}",
                f"{each.asked_by} in {each.asked_from}",
                each.decision or "unanswered",
                each.decided_by,
                each.command.replace("\n", "⏎"),
            )
            for each in entries
        ]
        print_table(("ended", "asked by", "decision", "decided by", "command"), rows)
    else:
        print("No command has needed approval yet.")
