"""Refuse a waiting command."""

import argparse

from supervisor.cli.commands.approvals._answer import add_answer_options, answer

configure = add_answer_options


def run(args: argparse.Namespace) -> None:
    answer(args, "deny")
