"""Options that several commands share."""

import argparse
import sys
from contextlib import AbstractContextManager, nullcontext
from functools import partial

from supervisor.base.errors import UserError
from supervisor.config.paths import Paths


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


def local_gateway(paths: Paths, *, wanted: bool) -> AbstractContextManager[object]:
    """For `--local`: a gateway of our own for the block, unless one is running."""
    if not wanted:
        return nullcontext()
    from supervisor.cli.onboarding.gateway_process import gateway_running
    from supervisor.config.loading.loader import inspect_settings

    return gateway_running(inspect_settings(paths), partial(print, file=sys.stderr))
