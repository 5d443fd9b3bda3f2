"""Run a job now. Its schedule stays as it is."""

import argparse
import time

from supervisor.base.durations import parse_duration
from supervisor.base.errors import UserError
from supervisor.base.output import print_json, printable
from supervisor.cli.commands.cron._jobs import add_job_argument, find, opened
from supervisor.cli.options import accept_unused

_POLL_SECONDS = 0.2
_RECENT_RUNS = 20


def configure(parser: argparse.ArgumentParser) -> None:
    add_job_argument(parser)
    parser.add_argument("--wait", action="store_true", help="print the result, and exit with 1 unless it is ok")
    parser.add_argument("--wait-timeout", default="10m")
    accept_unused(parser, "--poll-interval=")


def run(args: argparse.Namespace) -> int:
    from supervisor.features.schedule.managing import run_now
    from supervisor.features.schedule.store import open_store
    from supervisor.gateway.control.client import connect

    if (timeout := parse_duration(args.wait_timeout)) is None:
        raise UserError("--wait-timeout takes a duration such as 10m")
    with opened(changes=True) as (settings, store):
        job = find(store, args.id)
        connect(settings.paths).close()
        run_id = run_now(store, job, printed=args.wait)
    if not args.wait:
        _show(
            args, {"ok": True, "enqueued": True, "runId": run_id}, f"Started; see `clawherd cron runs --id {job.id}`."
        )
        return 0
    deadline = time.monotonic() + timeout
    record = None
    while time.monotonic() < deadline:
        time.sleep(_POLL_SECONDS)
        with open_store(settings) as store:
            record = next((each for each in store.runs(job.id, _RECENT_RUNS) if each.run_id == run_id), None)
        if record and record.status != "queued":
            _show(args, record, f"{record.status}: {record.error or record.summary or 'it had nothing to say'}")
            return int(record.status != "ok")
    if record:
        raise UserError(f"the answer is still waiting for the network after {args.wait_timeout}; it stays queued")
    raise UserError(f"the run has not ended after {args.wait_timeout}; it goes on")


def _show(args: argparse.Namespace, value: object, text: str) -> None:
    if args.json:
        print_json(value)
    else:
        print(printable(text))
