"""The options that describe a person."""

import argparse
import math
from typing import get_args

from supervisor.base.envelope import Role

ROLES = get_args(Role)
_BUDGETS = {
    "dailyBudgetUsd": "--daily-budget-usd",
    "dailyBudgetTokens": "--daily-budget-tokens",
    "monthlyBudgetUsd": "--monthly-budget-usd",
    "monthlyBudgetTokens": "--monthly-budget-tokens",
}


def add_person_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--role", choices=ROLES)
    parser.add_argument("--timezone", metavar="ZONE", help="for their reminders, as in Europe/Berlin; '' clears it")
    parser.add_argument("--guardian", metavar="NAME", help="who may read their conversations; they are told of it")
    for key, option in _BUDGETS.items():
        parser.add_argument(option, dest=key, type=_budget, metavar="N", help="'' clears it")


def given_settings(args: argparse.Namespace) -> dict[str, str | float]:
    """By their keys in `clawherd.people`. An empty value clears one."""
    values = {"timezone": args.timezone, "guardian": args.guardian}
    return {key: value.strip() for key, value in values.items() if value is not None} | given_budgets(args)


def given_budgets(args: argparse.Namespace) -> dict[str, str | float]:
    return {key: value for key in _BUDGETS if (value := getattr(args, key)) is not None}


def _budget(typed: str) -> str | float:
    if not typed.strip():
        return ""
    try:
        number = float(typed)
    except ValueError:
        number = math.nan
    if not 0 < number < math.inf:
        raise argparse.ArgumentTypeError("a budget is a number above 0, or '' for none")
    return int(number) if number.is_integer() else number
