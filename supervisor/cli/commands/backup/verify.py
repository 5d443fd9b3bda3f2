"""Check that a backup is whole."""

import argparse
import time
from pathlib import Path

from supervisor.base.output import add_json_option, print_json


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("archive", type=Path)
    add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    from supervisor.cli.backup.archive import verify_archive
    from supervisor.cli.backup.report import exception_lines, exceptions

    manifest, contents = verify_archive(args.archive)
    if args.json:
        print_json({"ok": not contents.damaged, "files": contents.files, "manifest": manifest} | exceptions(contents))
    else:
        taken = time.strftime("%F %R", time.localtime(manifest.created_at))
        verdict = "holds a damaged store" if contents.damaged else "is whole"
        print(f"The backup of {taken} {verdict}: {contents.files:,} files.", *exception_lines(contents), sep="\n")
    return int(bool(contents.damaged))
