"""The chat for pipes and scripts: answers on standard output, and all else on standard error."""

import sys
from collections.abc import Iterable

from agentproc.protocol.turns import CUT_OFF, Notice, ToolStarted, TurnEvent
from supervisor.base.output import printable
from supervisor.features.terminal.conversation import EXIT_COMMANDS, TerminalSession


def answer_each(conversation: TerminalSession, messages: Iterable[str]) -> int:
    """Each message waits for the answer to the one before. The exit status is 1 if any got none."""
    status = 0
    for message in filter(str.strip, messages):
        if message.strip().lower() in EXIT_COMMANDS:
            break
        outcome = conversation.say(message.rstrip("\r\n"), _report, live=False)
        if outcome.kind in ("answered", "command"):
            print(printable(outcome.answer), flush=True)
            if outcome.result and outcome.result.cut_short:
                print(CUT_OFF, file=sys.stderr)
        else:
            print(f"clawherd: {printable(outcome.text) or 'the turn was stopped'}", file=sys.stderr)
            status = 1
    return status


def _report(event: TurnEvent) -> None:
    if isinstance(event, ToolStarted):
        print(printable(tool_line(event)), file=sys.stderr)
    elif isinstance(event, Notice):
        print(printable(event.text), file=sys.stderr)


def tool_line(event: ToolStarted) -> str:
    return f"• {event.summary}"
