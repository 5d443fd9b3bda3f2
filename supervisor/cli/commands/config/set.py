"""Set a value, keeping the file's comments and layout. A value that is not JSON5 is taken as text."""

import argparse
from contextlib import suppress
from typing import Any

from supervisor.base.errors import UserError


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", help="such as agents.list[0].model")
    parser.add_argument("value", nargs="?")
    parser.add_argument("--strict-json", "--json", action="store_true", help="refuse a value that is not JSON5")
    parser.add_argument("--merge", action="store_true", help="add to an object or a list in place of replacing it")
    parser.add_argument("--ref-source", choices=("env", "file", "exec"), help="write a reference to a secret")
    parser.add_argument("--ref-provider", default="default", metavar="NAME", help="its entry in secrets.providers")
    parser.add_argument("--ref-id", metavar="ID", help="its variable, JSON pointer or name")
    parser.add_argument("--dry-run", action="store_true", help="check the change and write nothing")


def run(args: argparse.Namespace) -> None:
    from supervisor.cli.commands.config._change import change, finish
    from supervisor.config.editing.editor import editing
    from supervisor.config.file.key_paths import parse_key_path, value_at
    from supervisor.config.paths import Paths
    from supervisor.config.problems import ConfigError

    path, value = parse_key_path(args.path), _value(args)
    with editing(Paths.find()) as draft:
        if args.merge:
            with suppress(UserError):
                value = _merged(value_at(draft.written(), path), value)
        try:
            problems = change(draft, path, value)
        except ConfigError as error:
            # Digits may be meant as text, as in an id or a token.
            if args.strict_json or type(value) not in (int, float) or "expected text" not in str(error):
                raise
            problems = change(draft, path, args.value)
        finish(draft, problems, f"set {args.path}", dry_run=args.dry_run)


def _value(args: argparse.Namespace) -> Any:
    from supervisor.config.file.syntax import Document, parse
    from supervisor.config.masking import MASK
    from supervisor.config.problems import ConfigError

    if args.value is None and args.ref_source and args.ref_id:
        return {"source": args.ref_source, "provider": args.ref_provider, "id": args.ref_id}
    if args.value is None or args.ref_source or args.ref_id:
        raise UserError("give either a value, or --ref-source with --ref-id")
    if MASK in args.value:
        raise UserError("the value holds a masked secret, which would replace the real one; set the other keys singly")
    structured = args.strict_json or args.value.lstrip()[:1] in ("{", "[")
    try:
        node = parse(Document("", args.value))
    except ConfigError as error:
        if structured and (args.strict_json or any(sign in args.value for sign in ":,\"'")):
            raise UserError(f"the value is not JSON5: {error.problems[0].message}") from None
        return args.value
    # A phone number is no positive number, and `a//b` does not end in a comment.
    whole = args.value[node.start : node.end] == args.value and args.value[0] not in "+IN"
    return node.plain() if structured or whole else args.value


def _merged(old: Any, new: Any) -> Any:
    """Items of a list are matched by their `id` where they have one."""
    if isinstance(old, dict) and isinstance(new, dict):
        return old | {key: _merged(old.get(key), value) for key, value in new.items()}
    if isinstance(old, list) and isinstance(new, list):
        return list(_merged(_by_identity(old), _by_identity(new)).values())
    return new


def _by_identity(items: list[Any]) -> dict[str, Any]:
    return {repr(item.get("id", item) if isinstance(item, dict) else item): item for item in items}
