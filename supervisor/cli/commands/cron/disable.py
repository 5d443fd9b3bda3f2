"""Keep a job from running."""

import argparse

from supervisor.cli.commands.cron._jobs import add_job_argument, save

configure = add_job_argument


def run(args: argparse.Namespace) -> None:
    save(args, {"enabled": False}, args.id)
