"""Prints the man page, from the command's own parser."""

import argparse
from collections.abc import Iterator

from agentproc.protocol.version import VERSION
from supervisor.cli.main import build_parser

_HEAD = rf""".TH CLAWHERD 1 "" "clawherd {VERSION}" "User Commands"
.nh
.ad l
.SH NAME
clawherd \- a household's AI agents, each in its own confined process
.SH SYNOPSIS
.B clawherd
.I COMMAND
.RI [ OPTION ...]
.SH DESCRIPTION
Run by root, clawherd acts on the system service, as the user clawherd.
Run by anyone else, it acts on that user's own set-up in ~/.openclaw.
.B sudo clawherd start
chooses a model and opens the chat.
.SH COMMANDS"""

_TAIL = """.SH EXIT STATUS
0 on success, 1 on failure, 2 for a wrong command line, and 78 for a bad config.
.SH FILES
.TP
.I /etc/clawherd/openclaw.json
The service's config. /etc/clawherd is a link to its state, /var/lib/clawherd/.openclaw.
.TP
.I /etc/default/clawherd
The service's keys and other variables.
.TP
.I /usr/share/doc/clawherd
The manual.
.SH SEE ALSO
.BR systemctl (1),
.BR journalctl (1)"""


def escaped(text: str) -> str:
    return r"\&" + " ".join(text.split()).replace("\\", r"\e").replace("-", r"\-")


def sections(parser: argparse.ArgumentParser) -> Iterator[str]:
    """A section for each command under `parser`."""
    groups = [action for action in parser._actions if isinstance(action, argparse._SubParsersAction)]
    for group in groups:
        for child in group.choices.values():
            yield from sections(child)
    if groups:
        return
    yield from (f".SS {escaped(parser.prog)}", escaped(parser.description or ""))
    formatter = parser._get_formatter()
    for action in parser._actions:
        if action.dest != "help" and action.help != argparse.SUPPRESS:
            yield from (".TP", rf"\fB{escaped(formatter._format_action_invocation(action))}\fR")
            yield escaped(formatter._expand_help(action) if action.help else "")


print(_HEAD, *sections(build_parser()), _TAIL, sep="\n")
