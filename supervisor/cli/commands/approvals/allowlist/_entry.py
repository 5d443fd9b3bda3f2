"""What `add` and `remove` share."""

import argparse

from supervisor.base.output import add_json_option


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("pattern", type=_pattern, help="a program's name or path; * and ** are wildcards")
    parser.add_argument("--agent", metavar="ID", type=str.lower, default="*", help="default: * for every agent")
    add_json_option(parser)


def _pattern(typed: str) -> str:
    pattern = typed.strip()
    if not pattern or ("/" not in pattern and " " in pattern):
        raise argparse.ArgumentTypeError("give one program, such as git or /usr/bin/git, without its arguments")
    return pattern
