"""Options that several verbs share."""

import argparse
import sys

from supervisor.errors import UserError


def accept_unused(parser: argparse.ArgumentParser, *flags: str) -> None:
    """OpenClaw's flags that ask for nothing more here, so that its scripts run. One that ends in `=` takes a value."""
    for flag in flags:
        action = "store" if flag.endswith("=") else "store_true"
        parser.add_argument(flag.rstrip("="), action=action, help=argparse.SUPPRESS)


def confirm(action: str, flag: str) -> None:
    """Raises `UserError` unless the person at the terminal agrees. `flag` is the option that skips the question."""
    if not sys.stdin.isatty():
        raise UserError(f"add {flag} to {action}")
    print(f"Really {action}? [y/N] ", end="", file=sys.stderr, flush=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise UserError("nothing was changed")
