"""What the `cron` commands share. They work on the store itself, so none but `run` needs a gateway."""

import argparse
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from supervisor.base.errors import UserError
from supervisor.base.output import add_json_option, print_json, printable

if TYPE_CHECKING:
    from supervisor.config.settings import Settings
    from supervisor.features.schedule.jobs import Job
    from supervisor.features.schedule.store import Store


def add_job_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("id", help="the job's id, the start of it, or its name")
    add_json_option(parser)


@contextmanager
def opened(*, changes: bool = False) -> Iterator[tuple["Settings", "Store"]]:
    from agentproc.protocol.messages import now_ms
    from supervisor.base.database import repair_shared
    from supervisor.config.features.schedule_paths import store_file
    from supervisor.config.loading.loader import inspect_settings
    from supervisor.config.paths import Paths
    from supervisor.features.schedule.job_state import follow_clock
    from supervisor.features.schedule.openclaw_import import import_jobs
    from supervisor.features.schedule.requests import JobsChanged
    from supervisor.features.schedule.store import SCHEMA, open_store
    from supervisor.gateway.control.client import NotRunning, call_gateway

    settings = inspect_settings(Paths.find())
    repair_shared(store_file(settings.paths), SCHEMA)  # first, since the caller's block cannot be run again
    try:
        with open_store(settings) as store:
            import_jobs(store, settings, now_ms())
            follow_clock(store, settings, now_ms())
            yield settings, store
    except UnicodeEncodeError:
        raise UserError("a job can hold only UTF-8 text; check the terminal's encoding") from None
    try:
        if changes:
            call_gateway(settings.paths, JobsChanged())
    except NotRunning:
        print("No gateway is running, so no job runs until `clawherd gateway` does.", file=sys.stderr)


def find(store: "Store", typed: str) -> "Job":
    from supervisor.features.schedule import managing

    return managing.find(store, typed)


def save(args: argparse.Namespace, fields: dict[str, Any], job_id: str | None = None) -> None:
    from supervisor.features.schedule import managing
    from supervisor.features.schedule.requests import SaveJob

    with opened(changes=True) as (settings, store):
        job = managing.save(store, settings, SaveJob(fields, job_id))
    if args.json:
        print_json(job)
        return
    due = when(settings, job.state.next_run_at_ms)
    outlook = f"It runs at {due}." if due else "It is disabled."
    print(printable(f"{'Changed' if job_id else 'Added'} {job.name} ({job.id}). {outlook}"))


def when(settings: "Settings", at_ms: int | None) -> str | None:
    from supervisor.features.schedule.times import show_time

    return show_time(at_ms, settings.config.agents.defaults.user_timezone).replace("T", " ") if at_ms else None
