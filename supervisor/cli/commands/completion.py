"""Print the script that completes clawherd's commands in a shell."""

import argparse
import os

_SHELLS = ("bash", "zsh", "fish")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-s", "--shell", choices=_SHELLS, help="by default, your login shell")


def run(args: argparse.Namespace) -> None:
    import shtab

    from supervisor.cli.main import build_parser

    login = os.path.basename(os.environ.get("SHELL", ""))
    print(shtab.complete(build_parser(), args.shell or (login if login in _SHELLS else "bash")))
