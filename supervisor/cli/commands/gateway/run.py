"""Run the gateway in the foreground."""

import argparse
import gc
import os
from contextlib import closing

from supervisor.cli.options import accept_unused
from supervisor.cli.startup import USUAL_GC_THRESHOLD
from supervisor.gateway.processes.template import Template


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--port", type=_port, help="listen here instead of gateway.port; 0 takes any free port")
    parser.add_argument("--verbose", action="store_true", help="log at debug level")
    parser.add_argument("--bind", choices=("loopback", "lan", "tailnet", "auto", "custom"), help="for gateway.bind")
    parser.add_argument("--auth", choices=("token", "password", "none"), help="for gateway.auth.mode")
    secret = parser.add_mutually_exclusive_group()
    secret.add_argument("--token", type=_secret, help="for gateway.auth.token")
    secret.add_argument("--password", type=_secret, help="for gateway.auth.password")
    secret.add_argument("--password-file", type=os.path.abspath, metavar="PATH", help="is hidden from agents")
    parser.add_argument("--tailscale", choices=["off"], help=argparse.SUPPRESS)
    accept_unused(parser, "--allow-unconfigured", "--force", "--compact", "--cli-backend-logs", "--ws-log=")


def run(args: argparse.Namespace) -> None:
    gc.disable()  # Imports make no garbage. The gateway turns it on again.
    gc.set_threshold(USUAL_GC_THRESHOLD)
    with closing(Template()) as template:
        # The template loads its modules while we load ours.
        from supervisor.cli.features import build_features
        from supervisor.config.flags import GatewayFlags
        from supervisor.gateway.core.main import run_gateway

        if args.token or args.password:
            from setproctitle import setproctitle

            setproctitle("clawherd gateway")  # Any process can read a command line, an agent's commands included.
        flags = GatewayFlags(args.port, args.bind, args.auth, args.token, args.password, args.password_file)
        run_gateway(template, build_features, flags, verbose=args.verbose)


def _secret(text: str) -> str:
    if not ((text := text.strip()) and text.isprintable()):
        raise argparse.ArgumentTypeError("it must be one line of text, and not empty")
    return text


def _port(text: str) -> int:
    if not (text.isdecimal() and int(text) < 65536):
        raise argparse.ArgumentTypeError(f"{text!r} is not a port from 0 to 65535")
    return int(text)
