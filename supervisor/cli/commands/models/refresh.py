"""Fetch models' windows, abilities and prices, from the public catalogue and from your providers."""

import argparse
import sys

from supervisor.base.output import add_json_option, print_json, printable


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--from", dest="source", metavar="FILE|URL", help="a copy of LiteLLM's catalogue")
    add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    import trio

    from supervisor.cli.model_facts import refresh
    from supervisor.config.loading.loader import load_settings
    from supervisor.gateway.control.client import call_gateway, is_running
    from supervisor.gateway.control.requests import Reload

    settings = load_settings()
    results = trio.run(refresh, settings, args.source)
    if args.json:
        print_json({"sources": results})
    else:
        for result in results:
            if (count := result.models) is None:
                print(printable(f"{result.source}: not refreshed: {result.error}"), file=sys.stderr)
            else:
                print(printable(f"{result.source}: {count:,} model{'' if count == 1 else 's'} described"))
    if is_running(settings.paths):
        call_gateway(settings.paths, Reload())
    return 1 if any(result.models is None for result in results) else 0
