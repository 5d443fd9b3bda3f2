"""Asking for a yes at the terminal, where anything else means no."""

import sys

from supervisor.base.output import printable


def is_at_terminal() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()


def confirm(question: str) -> bool:
    print(printable(f"{question} [y/N] "), end="", flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")
