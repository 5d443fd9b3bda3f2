"""List past runs, the newest first."""

import argparse

from supervisor.base.output import add_json_option, print_json, print_table
from supervisor.cli.commands.cron._jobs import find, opened, when

_SHOWN_CHARS = 100


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--id", help="one job's id, the start of it, or its name")
    parser.add_argument("--run-id", help="only the run that `cron run` gave this id")
    parser.add_argument("--limit", type=int, default=50)
    add_json_option(parser)


def run(args: argparse.Namespace) -> None:
    from supervisor.features.schedule.store import MAX_RUNS

    limit = MAX_RUNS if args.run_id else max(args.limit, 1)
    with opened() as (settings, store):
        runs = store.runs(args.id, limit)
        if args.id and not runs:
            runs = store.runs(find(store, args.id).id, limit)
    runs = [each for each in runs if args.run_id in (None, each.run_id)]
    if args.json:
        print_json({"entries": runs})
    elif runs:
        rows = [
            (
                *(when(settings, each.run_at_ms), each.job_id[:8], each.status, each.delivered_to or each.queued_for),
                each.error or (each.summary or "")[:_SHOWN_CHARS],
            )
            for each in runs
        ]
        print_table(("time", "job", "status", "sent to", "result"), rows)
    else:
        print("There are no runs.")
