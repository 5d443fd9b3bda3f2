"""Naming a request on the command line."""

import argparse
from typing import TYPE_CHECKING

from supervisor.base.errors import UserError
from supervisor.cli.commands.channels._options import add_account_options
from supervisor.config.accounts.pending import pending

if TYPE_CHECKING:
    from supervisor.config.accounts.pairing import PairingRequest
    from supervisor.config.settings import Settings


def add_request_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("network", nargs="?", metavar="CHANNEL", help="the same as --channel")
    parser.add_argument("code", metavar="CODE")
    add_account_options(parser)


def find_request(settings: "Settings", args: argparse.Namespace) -> tuple[str, "PairingRequest"]:
    """With its channel."""
    for channel, request in pending(settings, args.network or args.channel, args.account):
        if request.code == args.code.strip().upper():
            return channel, request
    raise UserError("no request has that code; codes last an hour, and `clawherd pairing list` shows them")
