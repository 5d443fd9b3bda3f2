"""List the jobs, the soonest first."""

import argparse
import sys
from typing import TYPE_CHECKING

from supervisor.base.output import add_json_option, print_json, print_table, printable
from supervisor.cli.commands.cron._jobs import opened, when

if TYPE_CHECKING:
    from supervisor.config.settings import Settings
    from supervisor.features.schedule.jobs import Job, Schedule

_UNITS = {"d": 86_400_000, "h": 3_600_000, "m": 60_000, "s": 1000, "ms": 1}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--all", action="store_true", help="include those that are disabled")
    parser.add_argument("--agent")
    add_json_option(parser)


def run(args: argparse.Namespace) -> None:
    from supervisor.config.accounts.people import People
    from supervisor.features.schedule.managing import described

    with opened() as (settings, store):
        jobs, problems = [job for job in store.all() if args.all or _is_current(job)], store.import_problems()
    if args.agent:
        jobs = [job for job in jobs if (job.agent_id or settings.default_agent) == settings.agent(args.agent).id]
    for problem in problems:
        print(printable(f"warning: {problem}"), file=sys.stderr)
    household = People(settings).household
    shown = [described(household, job) for job in jobs]
    if args.json:
        print_json({"jobs": shown, "total": len(jobs)})
    elif jobs:
        rows = [
            (
                *(job.id, job.name, facts["keptBy"], job.agent_id or settings.default_agent, _in_words(job.schedule)),
                "on hold" if facts["onHold"] else _next_run(settings, job),
                job.state.last_run_status,
            )
            for job, facts in zip(jobs, shown, strict=True)
        ]
        print_table(("id", "name", "for", "agent", "schedule", "next", "last"), rows)
        for job in jobs:
            if job.state.last_error:
                print(printable(f"{job.name}: {job.state.last_error}"))
    else:
        print("There are no jobs. `clawherd cron add` makes one.")


def _is_current(job: "Job") -> bool:
    """A one-time job is not over until its answer has arrived."""
    return job.enabled or bool(job.state.ended_by and job.state.last_run_status != "ok")


def _next_run(settings: "Settings", job: "Job") -> str:
    if job.state.running:
        return "running"
    return when(settings, job.state.next_run_at_ms) or ("none" if job.state.ended_by else "disabled")


def _in_words(schedule: "Schedule") -> str:
    from supervisor.features.schedule.jobs import At, Cron

    if isinstance(schedule, At):
        return "once"
    if isinstance(schedule, Cron):
        return f"{schedule.expr} {schedule.tz or ''}"
    every = schedule.every_ms
    return next(f"every {every // size}{unit}" for unit, size in _UNITS.items() if every % size == 0)
