"""Merge a JSON5 object into the config. Objects merge, null removes a key, and anything else replaces."""

import argparse
import sys
from pathlib import Path
from typing import Any

from supervisor.base.errors import UserError


def configure(parser: argparse.ArgumentParser) -> None:
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--file", type=Path)
    source.add_argument("--stdin", action="store_true")
    parser.add_argument("--replace-path", action="append", default=[], metavar="PATH", help="replace this object whole")
    parser.add_argument("--dry-run", action="store_true", help="check the change and write nothing")


def run(args: argparse.Namespace) -> None:
    from supervisor.cli.commands.config._change import change, finish
    from supervisor.config.editing.editor import editing
    from supervisor.config.file.key_paths import parse_key_path
    from supervisor.config.paths import Paths

    patch, whole = _read(args.file), set(map(parse_key_path, args.replace_path))

    def patched(old: Any, new: Any, path: tuple[str, ...]) -> Any:
        if not isinstance(new, dict):
            return new
        old = old if isinstance(old, dict) and path not in whole else {}
        merged = old | {key: patched(old.get(key), value, (*path, key)) for key, value in new.items()}
        return {key: value for key, value in merged.items() if new.get(key, True) is not None}

    with editing(Paths.find()) as draft:
        problems = change(draft, (), patched(draft.written(), patch, ()))
        finish(draft, problems, "set the keys of the patch", dry_run=args.dry_run)


def _read(file: Path | None) -> dict[str, Any]:
    from supervisor.config.file.syntax import Document, parse
    from supervisor.config.masking import MASK

    source = str(file or "the input")
    try:
        text = (file.read_bytes() if file else sys.stdin.buffer.read()).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise UserError(f"{source} is not UTF-8 text; save it as that") from None
    if MASK in text:
        raise UserError(f"{source} holds a masked secret, which would replace the real one; leave that key out")
    if not isinstance(patch := parse(Document(source, text)).plain(), dict):
        raise UserError(f"{source} must hold an object, shaped like the config")
    return patch
