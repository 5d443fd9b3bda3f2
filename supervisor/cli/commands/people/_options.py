"""The options that describe a person."""

import argparse
from typing import get_args

from supervisor.base.envelope import Role

ROLES = get_args(Role)


def add_person_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--role", choices=ROLES)
    parser.add_argument("--timezone", metavar="ZONE", help="for their reminders, as in Europe/Berlin; '' clears it")
    parser.add_argument("--guardian", metavar="NAME", help="who may read their conversations; they are told of it")


def given_settings(args: argparse.Namespace) -> dict[str, str]:
    """By their keys in `clawherd.people`. An empty value clears one."""
    values = {"timezone": args.timezone, "guardian": args.guardian}
    return {key: value.strip() for key, value in values.items() if value is not None}
