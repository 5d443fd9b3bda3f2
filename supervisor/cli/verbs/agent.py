"""Send one message to an agent, and print its answer."""

import argparse
import sys
from typing import get_args

import msgspec

from agentproc.protocol.models import ThinkingLevel
from agentproc.protocol.turns import Notice, TurnEvent
from supervisor.cli.output import add_json_option, print_json, printable
from supervisor.config.paths import Paths
from supervisor.control.client import call_gateway
from supervisor.control.requests import Chat
from supervisor.errors import UserError
from supervisor.terminal.options import message_text
from supervisor.turns.envelope import TurnOptions


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-m", "--message", required=True, type=message_text, help="the text, or - for standard input")
    parser.add_argument("--agent", help="by default, the default agent")
    parser.add_argument("--session-key", "--session", help="by default, the agent's main session")
    parser.add_argument("--model", help="a model reference or alias, for this turn")
    parser.add_argument("--thinking", choices=get_args(ThinkingLevel))
    parser.add_argument("--timeout", type=float, metavar="SECONDS", help="stop the turn after this long")
    add_json_option(parser)


def run(args: argparse.Namespace) -> None:
    options = TurnOptions(args.model, args.thinking, timeout_seconds=args.timeout)
    chat = Chat(args.message, args.agent, args.session_key, options=options)
    outcome = call_gateway(Paths.find(), chat, _show_notice, timeout=None)
    if outcome.kind not in ("answered", "command"):
        raise UserError(printable(outcome.text) or "the turn was stopped")
    if not args.json:
        print(printable(outcome.answer))
    elif result := outcome.result:
        usage = msgspec.to_builtins(result.usage)
        print_json({"text": outcome.answer, "sessionId": result.session_id, "model": result.model_ref, "usage": usage})
    else:
        print_json({"text": outcome.answer})


def _show_notice(event: TurnEvent) -> None:
    if isinstance(event, Notice):
        print(printable(event.text), file=sys.stderr)
