"""List the commands that wait for approval."""

import argparse

from supervisor.base.output import add_json_option, print_json, print_table


def configure(parser: argparse.ArgumentParser) -> None:
    add_json_option(parser)


def run(args: argparse.Namespace) -> None:
    from supervisor.config.paths import Paths
    from supervisor.features.approvals.prompt import command_line, minutes_left
    from supervisor.features.approvals.requests import ListApprovals
    from supervisor.gateway.control.client import call_gateway

    approvals = call_gateway(Paths.find(), ListApprovals())
    if args.json:
        print_json(approvals)
    elif approvals:
        rows = []
        for one in approvals:
            # A line break starts a new command, so it must not pass for a space.
            command = command_line(one).replace("\n", "⏎")
            rows.append((one.id, one.asked_by, one.session_key, f"{minutes_left(one)} min", one.workdir, command))
        print_table(("id", "asked by", "session", "expires in", "folder", "command"), rows)
    else:
        print("No command waits for approval. `clawherd approvals get` shows what is always allowed.")
