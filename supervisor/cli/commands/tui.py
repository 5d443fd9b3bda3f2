"""Chat with an agent of the running gateway."""

import argparse

from supervisor.cli.options import local_gateway
from supervisor.cli.terminal.options import add_chat_options, conversation_from, message_text
from supervisor.config.paths import Paths


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-m", "--message", type=message_text, help="send this first")
    parser.add_argument("--local", action="store_true", help="if no gateway is running, run one for this chat")
    add_chat_options(parser)


def run(args: argparse.Namespace) -> int:
    from supervisor.cli.terminal.chat import open_chat

    with local_gateway(paths := Paths.find(), wanted=args.local):
        return open_chat(conversation_from(args, paths), args.history_limit, args.message)
