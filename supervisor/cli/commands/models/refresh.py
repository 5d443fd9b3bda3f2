"""Fetch models' windows, abilities and prices, from the public catalogue and from your providers."""

import argparse


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--from", dest="source", metavar="FILE|URL", help="a copy of LiteLLM's catalogue")


def run(args: argparse.Namespace) -> int:
    import trio

    from supervisor.cli.model_facts import refresh
    from supervisor.config.loading.loader import load_settings
    from supervisor.gateway.control.client import call_gateway, is_running
    from supervisor.gateway.control.requests import Reload

    settings = load_settings()
    is_whole = trio.run(refresh, settings, args.source)
    if is_running(settings.paths):
        call_gateway(settings.paths, Reload())
    return 0 if is_whole else 1
