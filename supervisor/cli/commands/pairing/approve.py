"""Let in the person who was sent a code. The first one becomes the owner, unless there is one."""

import argparse
from contextlib import suppress

from supervisor.base.errors import UserError
from supervisor.base.output import add_json_option, print_json, printable
from supervisor.cli.commands.channels._options import add_account_options
from supervisor.config.accounts.pending import pending


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("network", nargs="?", metavar="CHANNEL", help="the same as --channel")
    parser.add_argument("code", metavar="CODE")
    add_account_options(parser)
    parser.add_argument("--notify", action="store_true", help="tell them in their chat")
    add_json_option(parser)


def run(args: argparse.Namespace) -> None:
    from supervisor.channels.control import SendMessage
    from supervisor.config.accounts.pairing import Pairing
    from supervisor.config.editing.editor import edit_config
    from supervisor.config.loading.loader import inspect_settings
    from supervisor.gateway.control.client import NotRunning, call_gateway
    from supervisor.gateway.control.requests import Reload

    settings = inspect_settings()
    waiting = pending(settings, args.network or args.channel, args.account)
    if not (found := [(channel, each) for channel, each in waiting if each.code == args.code.strip().upper()]):
        raise UserError("no request has that code; codes last an hour, and `clawherd pairing list` shows them")
    channel, request = found[0]
    person = f"{channel}:{request.id}"
    # The owner is live before they are let in, so that their first message is already the owner's.
    if is_owner := not settings.config.commands.owner_allow_from:
        edit_config(settings.paths, {("commands", "ownerAllowFrom"): [person]})
        with suppress(NotRunning):
            call_gateway(settings.paths, Reload())
    Pairing(settings.paths, channel).approve(request)
    if args.json:
        print_json({"channel": channel, "accountId": request.account_id, "id": request.id, "madeOwner": is_owner})
    else:
        print(printable(f"Approved {person}{', who is now the owner (commands.ownerAllowFrom)' if is_owner else ''}."))
    if args.notify:
        text = "You have been let in. Send a message to begin."
        welcome = SendMessage(channel=channel, account_id=request.account_id, target=request.id, text=text)
        call_gateway(settings.paths, welcome)
