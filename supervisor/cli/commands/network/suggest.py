"""List the closed addresses that skills, notes and recent conversations use, and offer to open them."""

import argparse

from supervisor.base.output import add_json_option, print_json


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--yes", action="store_true", help="open them all, without asking")
    add_json_option(parser)


def run(args: argparse.Namespace) -> None:
    from supervisor.cli.addresses import offer_addresses, open_addresses
    from supervisor.config.loading.loader import inspect_settings
    from supervisor.features.network.in_use import addresses_in_use

    settings = inspect_settings()
    found = addresses_in_use(settings)
    if args.yes:
        open_addresses(settings, found)
    if args.json:
        print_json({"addresses": found, "opened": args.yes})
    elif not found:
        print("No closed address seems to be in use.")
    elif args.yes:
        print("\n".join(f"Opened {each.address} to {each.agent_id}." for each in found))
    else:
        offer_addresses(settings, found, may_ask=True)
