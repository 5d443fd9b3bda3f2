"""Take a program off an allow list."""

import argparse

from supervisor.cli.output import print_json
from supervisor.cli.verbs.approvals.allowlist._entry import configure
from supervisor.errors import UserError

__all__ = ["configure", "run"]


def run(args: argparse.Namespace) -> None:
    from supervisor.approvals.store import remove_entries
    from supervisor.config.paths import Paths

    if not (count := remove_entries(Paths.find(), args.agent, args.pattern)):
        raise UserError(f"{args.pattern} is not listed for --agent {args.agent!r}; `approvals get` shows the lists")
    if args.json:
        print_json({"agentId": args.agent, "pattern": args.pattern, "removed": count})
    else:
        print(f"Removed {args.pattern}.")
