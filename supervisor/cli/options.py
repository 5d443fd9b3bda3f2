"""Options that several verbs share."""

import argparse


def accept_unused(parser: argparse.ArgumentParser, *flags: str) -> None:
    """OpenClaw's flags that ask for nothing more here, so that its scripts run. One that ends in `=` takes a value."""
    for flag in flags:
        action = "store" if flag.endswith("=") else "store_true"
        parser.add_argument(flag.rstrip("="), action=action, help=argparse.SUPPRESS)
