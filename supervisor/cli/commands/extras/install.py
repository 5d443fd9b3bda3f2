"""Download and install extras. With no name, bring the installed ones up to date."""

import argparse


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("names", nargs="*", metavar="NAME")


def run(args: argparse.Namespace) -> None:
    from supervisor.base.extras import install, states

    for name in args.names or [name for name, state in states().items() if state == "outdated"]:
        install(name)
        print(f"The `{name}` extra is installed.")
