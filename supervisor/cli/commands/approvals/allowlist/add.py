"""Let an agent run a program."""

import argparse

from supervisor.base.output import print_json
from supervisor.cli.commands.approvals.allowlist._entry import configure

__all__ = ["configure", "run"]


def run(args: argparse.Namespace) -> None:
    from supervisor.config.loading.loader import inspect_settings
    from supervisor.features.approvals.store import EVERY_AGENT, AllowlistEntry, add_entries

    settings = inspect_settings()
    agent_id = args.agent if args.agent == EVERY_AGENT else settings.agent(args.agent).id
    added = bool(add_entries(settings.paths, agent_id, [AllowlistEntry(args.pattern)]))
    if args.json:
        print_json({"agentId": agent_id, "pattern": args.pattern, "added": added})
    else:
        whose = "every agent" if agent_id == EVERY_AGENT else f"agent {agent_id}"
        print(f"{args.pattern} is {'now' if added else 'already'} on the allow list of {whose}.")
