"""Have the gateway delete now what session.maintenance no longer keeps."""

import argparse
from typing import Any

from supervisor.base.output import add_json_option, print_json, printable


def configure(parser: argparse.ArgumentParser) -> None:
    scope = parser.add_mutually_exclusive_group()
    scope.add_argument("--agent", metavar="ID", help="an agent other than the default one")
    scope.add_argument("--all-agents", action="store_true")
    parser.add_argument("--dry-run", action="store_true", help="only name the sessions that would go")
    parser.add_argument("--enforce", action="store_true", help='delete even if session.maintenance.mode is "warn"')
    add_json_option(parser)


def run(args: argparse.Namespace) -> None:
    from supervisor.config.loading.loader import inspect_settings
    from supervisor.features.sessions.requests import CleanSessions
    from supervisor.gateway.control.client import call_gateway

    settings = inspect_settings()
    mode = "enforce" if args.enforce else settings.config.session.maintenance.mode
    dry_run = args.dry_run or mode == "warn"
    stores: list[dict[str, Any]] = []
    for agent_id in settings.agents if args.all_agents else [settings.agent(args.agent).id]:
        keys = call_gateway(settings.paths, CleanSessions(agent_id, dry_run), timeout=None)
        stores.append({"agentId": agent_id, "pruned": len(keys), "keys": keys})
        if not args.json:
            heading = f"Agent {agent_id}: {len(keys)} {'would be' if dry_run else 'were'} deleted."
            print(printable("\n  ".join([heading, *keys])))
    if args.json:
        print_json({"allAgents": args.all_agents, "mode": mode, "dryRun": dry_run, "stores": stores})
    elif mode == "warn" and not args.dry_run:
        print('session.maintenance.mode is "warn"; --enforce deletes them.')
