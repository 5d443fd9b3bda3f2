"""Replace exec-approvals.json."""

import argparse
import sys
from pathlib import Path

from supervisor.base.errors import UserError
from supervisor.cli.options import accept_unused
from supervisor.config.paths import Paths


def configure(parser: argparse.ArgumentParser) -> None:
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--file", type=Path, help="a JSON5 file")
    source.add_argument("--stdin", action="store_true", help="read JSON5 from standard input")
    accept_unused(parser, "--gateway")


def run(args: argparse.Namespace) -> None:
    import json5

    from supervisor.features.approvals.store import replace_store, store_path

    paths, source = Paths.find(), args.file or "the input"
    try:
        document = json5.loads((args.file.read_bytes() if args.file else sys.stdin.buffer.read()).decode("utf-8-sig"))
    except ValueError as error:
        raise UserError(f"{source} is not JSON5: {error}") from None
    replace_store(paths, document, source)
    print(f"Wrote {store_path(paths)}")
