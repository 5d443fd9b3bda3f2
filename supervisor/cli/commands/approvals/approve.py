"""Let a waiting command run."""

import argparse

from supervisor.cli.commands.approvals._answer import add_answer_options, answer


def configure(parser: argparse.ArgumentParser) -> None:
    add_answer_options(parser)
    parser.add_argument("--always", action="store_true", help="from now on: this exact command, for whoever asked")


def run(args: argparse.Namespace) -> None:
    answer(args, "allow-always" if args.always else "allow-once")
