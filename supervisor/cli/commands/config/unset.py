"""Remove a key or a list's item, keeping the file's comments and layout."""

import argparse


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", help="such as agents.list[1].sandbox")
    parser.add_argument("--dry-run", action="store_true", help="check the change and write nothing")


def run(args: argparse.Namespace) -> None:
    from supervisor.cli.commands.config._change import change, finish
    from supervisor.config.editing.editor import REMOVE, editing
    from supervisor.config.file.key_paths import parse_key_path, value_at
    from supervisor.config.paths import Paths

    path = parse_key_path(args.path)
    with editing(Paths.find()) as draft:
        value_at(draft.written(), path)
        finish(draft, change(draft, path, REMOVE), f"unset {args.path}", dry_run=args.dry_run)
