"""The options of the commands that open a chat."""

import argparse
import sys
from typing import get_args

from agentproc.protocol.models import ThinkingLevel
from supervisor.base.envelope import TurnOptions
from supervisor.config.paths import Paths
from supervisor.features.terminal.conversation import TerminalSession


def add_chat_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--agent", help="by default, the default agent")
    parser.add_argument("--session", metavar="KEY", help="by default, the agent's main session")
    parser.add_argument("--thinking", choices=get_args(ThinkingLevel))
    parser.add_argument("--timeout-ms", type=_count, default=0, metavar="MS", help="stop a turn after this long")
    parser.add_argument("--history-limit", type=_count, default=10, metavar="N", help="earlier messages to show")


def conversation_from(args: argparse.Namespace, paths: Paths) -> TerminalSession:
    options = TurnOptions(thinking=args.thinking, timeout_seconds=args.timeout_ms / 1000 or None)
    return TerminalSession(paths, args.agent, args.session, options)


def message_text(argument: str) -> str:
    raw = sys.stdin.buffer.read() if argument == "-" else argument.encode(errors="surrogateescape")
    if not (text := raw.decode("utf-8-sig", errors="replace")).strip():
        raise argparse.ArgumentTypeError("the message is empty")
    return text


def _count(text: str) -> int:
    if not text.isdecimal() or len(text) > 12:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number")
    return int(text)
