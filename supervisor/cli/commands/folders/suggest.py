"""List the closed folders that skills, notes and recent conversations use, and offer to open them for reading."""

import argparse

from supervisor.base.output import add_json_option, print_json, printable


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--yes", action="store_true", help="open them all, without asking")
    add_json_option(parser)


def run(args: argparse.Namespace) -> None:
    from supervisor.cli.folders import offer_folders, open_folders
    from supervisor.config.loading.loader import inspect_settings
    from supervisor.features.folders.in_use import folders_in_use

    settings = inspect_settings()
    found = folders_in_use(settings)
    if args.yes:
        open_folders(settings, found)
    if args.json:
        print_json({"folders": found, "opened": args.yes})
    elif not found:
        print("No closed folder seems to be in use.")
    elif args.yes:
        print(printable("\n".join(f"{each.agent_id} may now read {each.path}." for each in found)))
    else:
        offer_folders(settings, found, may_ask=True)
