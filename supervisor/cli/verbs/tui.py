"""Chat with an agent of the running gateway."""

import argparse

from supervisor.config.paths import Paths
from supervisor.terminal.options import add_chat_options, conversation_from, message_text


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-m", "--message", type=message_text, help="send this first")
    add_chat_options(parser)


def run(args: argparse.Namespace) -> int:
    from supervisor.terminal.chat import open_chat

    return open_chat(conversation_from(args, Paths.find()), args.history_limit, args.message)
