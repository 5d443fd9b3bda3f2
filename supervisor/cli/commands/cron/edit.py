"""Change a job."""

import argparse

from supervisor.cli.commands.cron._jobs import add_job_argument, save
from supervisor.cli.commands.cron._options import add_clearing_options, add_job_options, job_fields


def configure(parser: argparse.ArgumentParser) -> None:
    add_job_argument(parser)
    add_job_options(parser)
    add_clearing_options(parser)


def run(args: argparse.Namespace) -> None:
    save(args, job_fields(args), args.id)
