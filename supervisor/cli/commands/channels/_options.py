"""Naming an account, on the command line and in the config."""

import argparse
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from supervisor.config.accounts.settings import AccountSettings
    from supervisor.config.settings import Settings


def add_account_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--channel", help="the network, if more than one is configured")
    parser.add_argument("--account", help="the account's id, if not the default one")


def own_entry(settings: "Settings", account: "AccountSettings") -> tuple[str, ...]:
    """Where a key holds for this account alone. At the top of a channel, it would for the other accounts too."""
    has_siblings = settings.config.channels[account.channel].accounts and ".accounts." not in account.config_path
    return (*account.config_path.split(".", 3), *(("accounts", account.id) if has_siblings else ()))
