"""Set one agent's workspace aside, so that it starts afresh.

Nothing is deleted, and the agent's sessions stay.
"""

import argparse
import os
import time
from contextlib import suppress
from pathlib import Path

from supervisor.cli.output import add_json_option, print_json
from supervisor.errors import UserError


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--agent", required=True, metavar="ID")
    parser.add_argument("--dry-run", action="store_true", help="say what would happen")
    for flag in ("--yes", "--non-interactive"):  # OpenClaw's, for a question that we need not ask
        parser.add_argument(flag, action="store_true", help=argparse.SUPPRESS)
    add_json_option(parser)


def run(args: argparse.Namespace) -> None:
    from agentproc.protocol.workspace import ResetWorkspace
    from supervisor.config.loader import inspect_settings
    from supervisor.control.client import NotRunning, call_gateway
    from supervisor.control.requests import RestartAgent
    from supervisor.errands import run_errand

    settings = inspect_settings()
    paths, agent = settings.paths, settings.agent(args.agent)
    workspace = Path(agent.spec.workspace.path).resolve()
    if any(path.resolve().is_relative_to(workspace) for path in (paths.home, paths.state)):
        raise UserError(f"{workspace} holds more than a workspace; give agent {agent.id} a folder of its own instead")
    folders = {other.id: Path(other.spec.workspace.path).resolve() for other in settings.agents.values()}
    sharers = [name for name, folder in folders.items() if folder == workspace]
    keep = [*map(str, folders.values()), *map(os.path.realpath, settings.files)]
    destination = paths.own / "set-aside" / f"{agent.id}-{time.strftime('%Y%m%d-%H%M%S')}"
    kept = (
        str(destination) if args.dry_run else run_errand(ResetWorkspace(agent.spec.workspace, str(destination), keep))
    )
    if not args.dry_run:
        with suppress(NotRunning):
            for name in sharers:
                call_gateway(paths, RestartAgent(name))
    if args.json:
        print_json({"agentId": agent.id, "workspace": workspace, "setAside": kept, "dryRun": args.dry_run})
    elif args.dry_run:
        print(f"Would move the files of {workspace} to {kept}, and clear its marker.")
    else:
        moved = f"Moved the files of {workspace} to {kept}." if kept else f"{workspace} held nothing to set aside."
        print(f"{moved} Starting afresh: {', '.join(sharers)}.")
