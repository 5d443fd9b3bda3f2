"""Print a job as JSON."""

import argparse

from supervisor.base.output import print_json
from supervisor.cli.commands.cron._jobs import add_job_argument, find, opened

configure = add_job_argument


def run(args: argparse.Namespace) -> None:
    with opened() as (_, store):
        job = find(store, args.id)
    print_json(job)
