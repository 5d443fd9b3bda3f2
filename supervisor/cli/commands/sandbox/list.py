"""List the sandbox containers."""

import argparse
import time
from datetime import timedelta

from supervisor.base.output import add_json_option, print_json, print_table
from supervisor.config.paths import Paths


def configure(parser: argparse.ArgumentParser) -> None:
    add_json_option(parser)


def run(args: argparse.Namespace) -> None:
    from supervisor.features.sandbox.engine import Engine
    from supervisor.features.sandbox.inventory import list_containers

    containers = list_containers(Engine(), Paths.find())
    if args.json:
        rows = [
            {
                "containerName": each.name,
                "running": each.running,
                "image": each.image,
                "agentId": each.agent_id,
                "sessionKey": each.session_key,
                "space": each.folders.holder,
                "createdAtMs": int(each.created * 1000),
                "lastUsedAtMs": int(each.last_used * 1000),
            }
            for each in containers
        ]
        print_json({"containers": rows})
    elif containers:
        print_table(
            ("container", "state", "image", "age", "idle", "made for"),
            (
                (
                    each.name,
                    "running" if each.running else "stopped",
                    each.image,
                    _since(each.created),
                    _since(each.last_used),
                    each.session_key,
                )
                for each in containers
            ),
        )
    else:
        print("No sandbox containers. One starts with a sandboxed session's first turn.")


def _since(moment: float) -> timedelta:
    return timedelta(seconds=max(int(time.time() - moment), 0))
