"""Show the gateway, its agents and its channels."""

import argparse
from datetime import timedelta
from typing import Any

from supervisor.base.output import add_json_option, print_json, print_table, printable
from supervisor.cli.options import accept_unused
from supervisor.config.paths import Paths
from supervisor.gateway.control.client import NotRunning, call_gateway
from supervisor.gateway.control.requests import Status

_TIMEOUT = 10
_EXTRA_COLUMNS = {"agents": ("confinement", "running", "queued", "model"), "channels": (), "helpers": ()}


def configure(parser: argparse.ArgumentParser) -> None:
    add_json_option(parser)
    accept_unused(parser, "--all", "--deep", "--usage", "--verbose", "--debug", "--timeout=")


def run(args: argparse.Namespace) -> int:
    try:
        status = call_gateway(Paths.find(), Status(), timeout=_TIMEOUT)
    except NotRunning as absence:
        if args.json:
            print_json({"gateway": {"state": "stopped"}, "agents": [], "channels": [], "warnings": [str(absence)]})
        else:
            print(f"Gateway: stopped ({absence})")
        return 0
    if args.json:
        print_json(status)
    else:
        _print(status)
    return 0


def _print(status: dict[str, Any]) -> None:
    gateway = status["gateway"]
    uptime = timedelta(seconds=gateway["uptimeSeconds"])
    print(f"Gateway: {gateway['state']} on {gateway['url']}, pid {gateway['pid']}, up {uptime}, {_memory(gateway)}")
    notes = [f"WARNING: {warning}" for warning in status["warnings"]]
    for kind, extra in _EXTRA_COLUMNS.items():
        if workers := status[kind]:
            print()
            rows = ([w["id"], w["state"], w["pid"], w["restarts"], _memory(w), *(w[c] for c in extra)] for w in workers)
            print_table([kind[:-1], "state", "pid", "restarts", "memory", *extra], rows)
        for worker in workers:
            if worker.get("reason"):
                when = "was restarted" if worker["state"] == "running" else f"is {worker['state']}"
                notes.append(f"{worker['id']} {when}: {worker['reason']}")
    if budgets := status.get("budgets"):
        print()
        print_table(["budget", "period", "used"], ([b["name"], b["period"], b["progress"]] for b in budgets))
    if notes:
        print("", *map(printable, notes), sep="\n")


def _memory(process: dict[str, Any]) -> str:
    return f"{process['memoryBytes'] / 2**20:.0f} MiB"
