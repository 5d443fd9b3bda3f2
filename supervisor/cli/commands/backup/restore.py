"""Bring a backup back, into the state directory. Stop the gateway first."""

import argparse
from pathlib import Path

from supervisor.base.errors import UserError
from supervisor.base.output import add_json_option, print_json, printable
from supervisor.config.paths import Paths


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("archive", type=Path)
    parser.add_argument("--replace", action="store_true", help="set the present config and state aside")
    add_json_option(parser)


def run(args: argparse.Namespace) -> None:
    from supervisor.cli.backup.archive import archived_items, verify_archive
    from supervisor.cli.backup.placing import Move, make_room
    from supervisor.gateway.core.lock import hold_state

    paths = Paths.find()
    manifest, files = verify_archive(args.archive)
    if not args.replace and (paths.config.exists() or (paths.state / "agents").exists()):
        raise UserError(f"{paths.state} is in use; --replace sets what is there aside, and deletes nothing")
    with hold_state(paths):
        aside = make_room(manifest.inventory, paths)
        move = Move(manifest.inventory, paths)
        move.write(archived_items(args.archive))
        mended = move.mend_config()
    workspaces = {name: move.destination(path) for name, path in manifest.inventory.workspaces.items()}
    if args.json:
        print_json(
            {"state": paths.state, "files": files, "workspaces": workspaces, "mended": mended, "setAside": aside}
        )
        return
    lines = [f"Restored {files:,} files into {paths.state}."]
    lines += (f"The workspace of {name} is {place}." for name, place in workspaces.items())
    if mended:
        lines.append(f"Mended the paths in {', '.join(mended)}.")
    if aside:
        lines.append(f"What was there is now in {aside}.")
    print(printable("\n".join(lines)))
