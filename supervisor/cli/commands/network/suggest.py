"""List the closed addresses that skills, notes and recent conversations use, and offer to open them."""

import argparse

from supervisor.base.output import add_json_option


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--yes", action="store_true", help="open them all, without asking")
    add_json_option(parser)


def run(args: argparse.Namespace) -> None:
    from supervisor.cli.opening import ADDRESSES
    from supervisor.config.loading.loader import inspect_settings

    ADDRESSES.suggest(inspect_settings(), open_all=args.yes, as_json=args.json)
