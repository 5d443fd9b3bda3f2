"""Run the gateway in the foreground."""

import argparse
import gc
from contextlib import closing

from supervisor.processes.template import Template


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--port", type=_port, help="listen here instead of gateway.port; 0 takes any free port")
    parser.add_argument("--verbose", action="store_true", help="log at debug level")


def run(args: argparse.Namespace) -> None:
    gc.disable()  # Imports make no garbage. The gateway turns it on again.
    with closing(Template()) as template:
        from supervisor.gateway.main import run_gateway

        run_gateway(template, args.port, verbose=args.verbose)


def _port(text: str) -> int:
    if not (text.isdecimal() and int(text) < 65536):
        raise argparse.ArgumentTypeError(f"{text!r} is not a port from 0 to 65535")
    return int(text)
