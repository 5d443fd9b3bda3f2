"""Switch an account off, or delete its entry from the config. Its login and pairings stay."""

import argparse

from supervisor.cli.commands.channels._options import add_account_options, own_entry


def configure(parser: argparse.ArgumentParser) -> None:
    add_account_options(parser)
    parser.add_argument("--delete", action="store_true", help="delete the entry, with its credential")


def run(args: argparse.Namespace) -> None:
    from supervisor.base.errors import UserError
    from supervisor.config.accounts.settings import find_account, resolve_accounts
    from supervisor.config.editing.editor import REMOVE, editing
    from supervisor.config.paths import Paths

    with editing(Paths.find()) as draft:
        settings = draft.settings()
        account = find_account(settings, args.channel, args.account)
        accounts = resolve_accounts(settings.config, settings.environ).values()
        if not args.delete:
            draft.change((*own_entry(settings, account), "enabled"), False)
        else:
            is_last = sum(each.channel == account.channel for each in accounts) == 1
            draft.change(("channels", account.channel) if is_last else own_entry(settings, account), REMOVE)
            if account.name in resolve_accounts(draft.settings().config, settings.environ):
                raise UserError(f"{account.name} has no entry of its own; leave out --delete to switch it off")
        draft.save()
    print(f"Deleted {account.name}." if args.delete else f"Switched {account.name} off.")
