"""Send one message to an agent, and print its answer."""

import argparse
import math
import sys
from pathlib import Path
from typing import Any, get_args

import msgspec

from agentproc.protocol.models import ThinkingLevel
from agentproc.protocol.sessions import ListSessions, ListStoredSessions
from agentproc.protocol.turns import CUT_OFF, SILENT_REPLY, Notice, TurnEvent
from supervisor.base.envelope import Outcome, TurnOptions
from supervisor.base.errors import UserError
from supervisor.base.output import add_json_option, print_json, printable
from supervisor.cli.options import local_gateway
from supervisor.cli.terminal.options import message_text
from supervisor.config.paths import Paths
from supervisor.gateway.control.client import NotRunning, call_gateway
from supervisor.gateway.control.requests import Chat


def configure(parser: argparse.ArgumentParser) -> None:
    message = parser.add_mutually_exclusive_group(required=True)
    message.add_argument("-m", "--message", type=message_text, help="the text, or - for standard input")
    message.add_argument("--message-file", dest="message", type=_text_in, metavar="PATH", help="a UTF-8 file")
    parser.add_argument("--agent", help="by default, the default agent")
    session = parser.add_mutually_exclusive_group()
    session.add_argument("--session-key", "--session", help="by default, the agent's main session")
    session.add_argument("--session-id", metavar="ID", help="one that `sessions` lists; any other names a new session")
    parser.add_argument("--model", help="a model reference or alias, for this turn")
    parser.add_argument("--thinking", choices=get_args(ThinkingLevel))
    parser.add_argument("--verbose", choices=("on", "off"), help="as /verbose, for the session")
    parser.add_argument("--timeout", type=_seconds, metavar="SECONDS", help="stop the turn after this long")
    parser.add_argument("--local", action="store_true", help="if no gateway is running, run one for this turn")
    parser.add_argument("--deliver", action="store_true", help="also send the answer to the chat that --to names")
    parser.add_argument("-t", "--to", metavar="TARGET")
    parser.add_argument("--channel", help="the network, if more than one is configured")
    parser.add_argument("--reply-to", metavar="TARGET", help="stands above --to")
    parser.add_argument("--reply-channel", metavar="CHANNEL", help="stands above --channel")
    parser.add_argument("--reply-account", metavar="ID")
    add_json_option(parser)


def run(args: argparse.Namespace) -> None:
    if args.deliver and not (args.reply_to or args.to):
        raise UserError("--deliver needs a chat to send to; name it with --to")
    paths = Paths.find()
    with local_gateway(paths, wanted=args.local):
        outcome = _ask(paths, args)
        if not args.json:
            print(printable(outcome.answer), flush=True)
        if outcome.result and outcome.result.cut_short:
            print(CUT_OFF, file=sys.stderr)
        report = _report(outcome)
        try:
            if args.deliver and outcome.answer.strip() not in ("", SILENT_REPLY):
                report["delivery"] = _deliver(paths, args, outcome.answer)
        finally:  # A failed delivery must not lose the answer.
            if args.json:
                print_json(report)


def _ask(paths: Paths, args: argparse.Namespace) -> Outcome:
    agent, key = _session_with_id(paths, args) if args.session_id else (args.agent, args.session_key)
    options = TurnOptions(args.model, args.thinking, timeout_seconds=args.timeout)
    try:
        if args.verbose:
            call_gateway(paths, Chat(f"/verbose {args.verbose}", agent, key))
        outcome = call_gateway(paths, Chat(args.message, agent, key, options=options), _show_notice, timeout=None)
    except NotRunning as absence:
        raise UserError(f"{absence}, or add --local") from None
    if outcome.kind not in ("answered", "command"):
        raise UserError(printable(outcome.text) or "the turn was stopped")
    return outcome


def _session_with_id(paths: Paths, args: argparse.Namespace) -> tuple[str | None, str]:
    from supervisor.config.loading.loader import inspect_settings
    from supervisor.gateway.offline import call_offline

    settings = inspect_settings(paths)
    agents = [settings.agent(args.agent).id] if args.agent else settings.agents
    stores = {str(paths.sessions(agent) / "sessions.json"): agent for agent in agents}
    for store, listed in call_offline(ListStoredSessions(list(stores), ListSessions(limit=None))).items():
        for info in listed.sessions:
            if info.session_id == args.session_id:
                return stores[store], info.key
    return args.agent, f"explicit:{args.session_id}"


def _deliver(paths: Paths, args: argparse.Namespace, text: str) -> object:
    from supervisor.channels.control import SendMessage

    channel, target = args.reply_channel or args.channel, args.reply_to or args.to
    return call_gateway(paths, SendMessage(channel=channel, account_id=args.reply_account, target=target, text=text))


def _report(outcome: Outcome) -> dict[str, Any]:
    """OpenClaw's scripts look for `payloads` at the top after `--local`, and else under `result`."""
    result = outcome.result
    payloads = [{"text": text, "mediaUrl": None} for text in (result.texts if result else [outcome.text])]
    report = {"status": "ok", "text": outcome.answer, "payloads": payloads, "result": {"payloads": payloads}}
    if result is None:
        return report
    usage = msgspec.to_builtins(result.usage)
    return {
        **report,
        "sessionId": result.session_id,
        "model": result.model_ref,
        "usage": usage,
        "cutOff": result.cut_short,
    }


def _show_notice(event: TurnEvent) -> None:
    if isinstance(event, Notice):
        print(printable(event.text), file=sys.stderr)


def _text_in(path: str) -> str:
    try:
        text = Path(path).read_text("utf-8-sig")
    except OSError as error:
        raise argparse.ArgumentTypeError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise argparse.ArgumentTypeError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    if not text.strip():
        raise argparse.ArgumentTypeError("the message is empty")
    return text


def _seconds(text: str) -> float:
    """As in OpenClaw, 0 sets no limit."""
    if not text.replace(".", "", 1).isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not a number of seconds")
    return float(text) or math.inf
