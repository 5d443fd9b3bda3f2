"""Take a program off an allow list."""

import argparse

from supervisor.base.errors import UserError
from supervisor.base.output import print_json
from supervisor.cli.commands.approvals.allowlist._entry import configure

__all__ = ["configure", "run"]


def run(args: argparse.Namespace) -> None:
    from supervisor.config.paths import Paths
    from supervisor.features.approvals.store import remove_entries

    if not (count := remove_entries(Paths.find(), args.agent, args.pattern)):
        raise UserError(f"{args.pattern} is not listed for --agent {args.agent!r}; `approvals get` shows the lists")
    if args.json:
        print_json({"agentId": args.agent, "pattern": args.pattern, "removed": count})
    else:
        print(f"Removed {args.pattern}.")
