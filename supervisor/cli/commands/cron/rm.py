"""Remove a job."""

import argparse

from supervisor.base.output import print_json
from supervisor.cli.commands.cron._jobs import add_job_argument, find, opened

configure = add_job_argument


def run(args: argparse.Namespace) -> None:
    with opened() as (_, store):
        if store.imported().get(job_id := args.id):  # One of OpenClaw's that could not be taken over.
            store.note_import(job_id, None)
        else:
            store.remove(job_id := find(store, args.id).id)
    if args.json:
        print_json({"ok": True, "removed": job_id})
    else:
        print(f"Removed {job_id}.")
