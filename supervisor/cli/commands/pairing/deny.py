"""Refuse the person who was sent a code. They are not told, and get no new code for a day."""

import argparse

from supervisor.base.output import add_json_option, print_json, printable
from supervisor.cli.commands.pairing._request import add_request_options, find_request


def configure(parser: argparse.ArgumentParser) -> None:
    add_request_options(parser)
    add_json_option(parser)


def run(args: argparse.Namespace) -> None:
    from supervisor.config.accounts.pairing import Pairing
    from supervisor.config.loading.loader import inspect_settings

    settings = inspect_settings()
    channel, request = find_request(settings, args)
    Pairing(settings.paths, channel).deny(request)
    if args.json:
        print_json({"channel": channel, "accountId": request.account_id, "id": request.id})
    else:
        print(printable(f"Denied {channel}:{request.id}. `clawherd people add` can still let them in."))
