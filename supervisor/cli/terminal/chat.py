"""Opens the kind of chat that suits what the command is connected to."""

import os
import sys
from itertools import chain

from supervisor.cli.terminal.plain import answer_each
from supervisor.features.terminal.conversation import TerminalSession


def open_chat(conversation: TerminalSession, history_limit: int, first_message: str | None = None) -> int:
    if sys.stdin.isatty() and sys.stdout.isatty() and os.environ.get("TERM") != "dumb":
        from supervisor.cli.terminal.interactive import InteractiveChat

        InteractiveChat(conversation, history_limit).run(first_message)
        return 0
    conversation.open(0)  # so that a wrong agent or a stopped gateway is told before any input is awaited
    lines = (line.decode("utf-8-sig", errors="replace") for line in sys.stdin.buffer)
    return answer_each(conversation, chain([first_message or ""], lines))
