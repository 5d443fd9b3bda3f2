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
    from supervisor.cli.backup.placing import Relocation, make_room
    from supervisor.cli.backup.report import exception_lines, exceptions
    from supervisor.gateway.core.lock import hold_state

    paths = Paths.find()
    manifest, contents = verify_archive(args.archive)
    if not args.replace and (paths.config.exists() or (paths.state / "agents").exists()):
        raise UserError(f"{paths.state} is in use; --replace sets what is there aside, and deletes nothing")
    with hold_state(paths):
        aside = make_room(manifest.inventory, paths)
        move = Relocation(manifest.inventory, paths)
        move.write(archived_items(args.archive))
        updated = move.update_config()
    workspaces = {name: move.destination(path) for name, path in manifest.inventory.workspaces.items()}
    writable = {path: move.places[path] for path in manifest.inventory.writable}
    if args.json:
        places = {"state": paths.state, "workspaces": workspaces, "writable": writable, "setAside": aside}
        print_json(places | {"files": contents.files, "mended": updated} | exceptions(contents))
        return
    lines = [f"Restored {contents.files:,} files into {paths.state}."]
    lines += (f"The workspace of {name} is {place}." for name, place in workspaces.items())
    for path, place in writable.items():
        if path in move.copied_apart:
            lines.append(f"The writable folder {path} is in use and was left as it is. The backup's copy is {place}.")
        else:
            lines.append(f"The writable folder {path} is {'back' if str(place) == path else place}.")
    if updated:
        lines.append(f"Updated the paths in {', '.join(updated)}.")
    if aside:
        lines.append(f"What was there is now in {aside}.")
    print(printable("\n".join(lines)), *exception_lines(contents), sep="\n")
