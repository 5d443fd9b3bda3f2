"""Print a value of the config as it is written, with secrets masked."""

import argparse

from supervisor.base.output import add_json_option, print_json, printable


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", nargs="?", help="such as agents.list[0].id; the whole config if left out")
    parser.add_argument("--reveal", action="store_true", help="do not mask secrets")
    add_json_option(parser)


def run(args: argparse.Namespace) -> None:
    import os

    from supervisor.config.environment import gather_environment
    from supervisor.config.file.key_paths import parse_key_path, value_at
    from supervisor.config.file.sources import Sources
    from supervisor.config.masking import masked
    from supervisor.config.paths import Paths

    paths = Paths.find()
    config = Sources(paths.config, gather_environment(paths, os.environ)).root.plain()
    value = value_at(config if args.reveal else masked(config), parse_key_path(args.path) if args.path else ())
    if isinstance(value, str) and not args.json:
        print(printable(value))
    else:
        print_json(value)
