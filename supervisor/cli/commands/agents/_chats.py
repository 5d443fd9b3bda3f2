"""The options that name chats, for `route`, `bind` and `unbind`."""

import argparse
from typing import Any

from supervisor.base.errors import UserError

_KINDS = {"direct": "direct", "dm": "direct", "group": "group", "channel": "channel"}


def peer(typed: str) -> dict[str, str]:
    kind, _, peer_id = (part.strip() for part in typed.partition(":"))
    if kind.lower() not in _KINDS or not peer_id:
        raise argparse.ArgumentTypeError(f"{typed!r} is not direct:ID, group:ID or channel:ID")
    return {"kind": _KINDS[kind.lower()], "id": peer_id}


def add_chat_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--peer", type=peer, metavar="KIND:ID", help="one chat: direct:ID, group:ID or channel:ID")
    parser.add_argument("--guild", metavar="ID", help="a Discord server")
    parser.add_argument("--role", metavar="ID", action="append", default=[], help="a Discord role; may be repeated")
    parser.add_argument("--team", metavar="ID", help="a Slack workspace")


def add_binding_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--agent", metavar="ID", help="default: the default agent")
    parser.add_argument(
        "--bind",
        metavar="CHANNEL[:ACCOUNT]",
        action="append",
        default=[],
        help="a channel's default account, a named one, or * for all; may be repeated",
    )
    add_chat_options(parser)


def matches(args: argparse.Namespace) -> list[dict[str, Any]]:
    """The `match` of a binding for each `--bind`."""
    from supervisor.config.editing.bindings import account_match

    if not args.bind:
        raise UserError("say which chats, as in --bind telegram or --bind 'whatsapp:*' --peer group:ID")
    chats = {"peer": args.peer, "guildId": args.guild, "roles": args.role, "teamId": args.team}
    return [account_match(spec) | {key: value for key, value in chats.items() if value} for spec in args.bind]
