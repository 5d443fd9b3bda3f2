"""Check that a backup is whole."""

import argparse
import time
from pathlib import Path

from supervisor.base.output import add_json_option, print_json


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("archive", type=Path)
    add_json_option(parser)


def run(args: argparse.Namespace) -> None:
    from supervisor.cli.backup.archive import verify_archive

    manifest, files = verify_archive(args.archive)
    if args.json:
        print_json({"ok": True, "files": files, "manifest": manifest})
    else:
        print(f"The backup of {time.strftime('%F %R', time.localtime(manifest.created_at))} is whole: {files:,} files.")
