"""List the servers, with the tools that each last offered."""

import argparse

from supervisor.base.output import add_json_option
from supervisor.cli.commands.mcp._report import print_reports


def configure(parser: argparse.ArgumentParser) -> None:
    add_json_option(parser)


def run(args: argparse.Namespace) -> None:
    from supervisor.config.loading.loader import inspect_settings
    from supervisor.features.mcp.catalog import Catalog

    settings = inspect_settings()
    print_reports([*Catalog(settings).reports(settings)], as_json=args.json)
