"""Count an agent's skills, and say what keeps any from working."""

import argparse
from collections import Counter

from supervisor.base.output import print_json, printable
from supervisor.cli.commands.skills._options import add_common_options


def configure(parser: argparse.ArgumentParser) -> None:
    add_common_options(parser)


def run(args: argparse.Namespace) -> None:
    from supervisor.features.skills.report import skill_rows

    rows = skill_rows(args.agent)
    counts, troubled = Counter(row["state"] for row in rows), [row for row in rows if row["reasons"]]
    if args.json:
        eligible = [row["name"] for row in rows if row["eligible"]]
        print_json({"summary": {"total": len(rows), **counts}, "eligible": eligible, "problems": troubled})
        return
    print(f"{len(rows)} skills: " + ", ".join(f"{count} {state}" for state, count in counts.most_common()))
    for row in troubled:
        subject = row["filePath"] if row["state"] in ("shadowed", "malformed") else row["name"]
        print(printable(f"{subject} ({row['state']}): {'; '.join(row['reasons'])}"))
