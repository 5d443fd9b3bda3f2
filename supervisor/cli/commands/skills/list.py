"""List an agent's skills, and why any is off."""

import argparse
import textwrap

from supervisor.base.output import print_json, print_table
from supervisor.cli.commands.skills._options import add_common_options


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--eligible", action="store_true", help="only those that the agent has")
    parser.add_argument("-v", "--verbose", action="store_true", help="do not shorten descriptions")
    add_common_options(parser)


def run(args: argparse.Namespace) -> None:
    from supervisor.features.skills.report import skill_rows

    rows = [row for row in skill_rows(args.agent) if row["eligible"] or not args.eligible]
    if args.json:
        print_json({"skills": rows})
        return
    table = []
    for row in rows:
        about = row["description"] if args.verbose else textwrap.shorten(row["description"], 70, placeholder="…")
        table.append((row["name"], row["state"], row["source"], "; ".join(row["reasons"]) or about))
    print_table(("name", "state", "source", "about"), table)
