"""Link an account by scanning a QR code with the phone."""

import argparse
import json
import sys

from supervisor.base.errors import UserError
from supervisor.base.output import printable
from supervisor.cli.commands.channels._options import add_account_options
from supervisor.cli.options import accept_unused


def configure(parser: argparse.ArgumentParser) -> None:
    add_account_options(parser)
    accept_unused(parser, "--verbose")
    parser.add_argument("--json", action="store_true", help="print a line of JSON for each code, and one when linked")


def run(args: argparse.Namespace) -> None:
    from supervisor.channels.local import borrowed, with_connector
    from supervisor.config.accounts.network import network_named
    from supervisor.config.accounts.settings import find_account
    from supervisor.config.editing.editor import edit_config
    from supervisor.config.loading.loader import load_settings

    settings = load_settings()
    network = network_named(args.channel) if args.channel else find_account(settings, None).network
    if "login" not in network.abilities:
        raise UserError(f"{network.title} needs no login; give its credential to `clawherd channels add`")
    if network.name not in settings.config.channels and not args.account:
        edit_config(settings.paths, {("channels", network.name, "enabled"): True})
        settings = load_settings()
    account = find_account(settings, network.name, args.account)
    show = (lambda code: print(json.dumps({"qr": code}), flush=True)) if args.json else _show
    with borrowed(account, settings.paths):
        identity = with_connector(account, settings.paths, lambda connector: connector.login(show))
    linked = {"linked": account.name, "identity": identity}
    print(json.dumps(linked) if args.json else printable(f"Linked {account.name} as {identity}."))


def _show(code: str) -> None:
    import segno

    print("\nOn the phone, open Linked devices and scan this:")
    segno.make_qr(code, error="l").terminal(compact=True)
    sys.stdout.flush()
