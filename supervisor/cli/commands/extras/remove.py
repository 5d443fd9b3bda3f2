"""Remove an extra. The models that it downloaded stay."""

import argparse


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME")


def run(args: argparse.Namespace) -> None:
    from supervisor.base.extras import remove

    remove(args.name)
    print(f"The `{args.name}` extra is removed.")
