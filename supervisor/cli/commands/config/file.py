"""Print the path of the config file."""

import argparse

from supervisor.base.output import add_json_option, print_json
from supervisor.config.paths import Paths


def configure(parser: argparse.ArgumentParser) -> None:
    add_json_option(parser)


def run(args: argparse.Namespace) -> None:
    path = Paths.find().config
    if args.json:
        print_json({"path": path})
    else:
        print(path)
