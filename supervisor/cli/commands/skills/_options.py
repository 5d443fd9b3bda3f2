import argparse

from supervisor.base.output import add_json_option


def add_common_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--agent", metavar="ID", help="the agent, if not the default one")
    add_json_option(parser)
