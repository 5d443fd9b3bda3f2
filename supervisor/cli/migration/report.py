"""What `clawherd migrate` says."""

import textwrap
from collections.abc import Iterator
from pathlib import Path

import msgspec

from supervisor.cli.migration.survey import Note
from supervisor.cli.service.systemctl import is_system, own_command

_MOST_LISTED = 10


class Report(msgspec.Struct, rename="camel"):
    source: str
    state: Path
    converts: bool  # from 2026.9's databases
    conversations: dict[str, int]
    workspaces: dict[str, Path]
    notes: list[Note]
    files: int = 0
    size_bytes: int = 0
    unchanged: int = 0
    kept: list[Path] = []  # changed on both sides
    copied: bool = False
    mended: list[str] = []
    set_aside: Path | None = None
    exposed: list[str] = []  # originals that every agent can read
    restarted: bool | None = None  # the system service, if it was running


def preview(report: Report, *, replaces: bool) -> Iterator[str]:
    if report.source == str(report.state):
        yield f"There is nothing to copy: clawherd runs on {report.state} as it is."
    else:
        yield f"From  {report.source}{' (OpenClaw 2026.9: its databases are converted)' * report.converts}"
        yield f"To    {report.state}{' (what is there now is set aside)' * replaces}"
        yield f"Copy  {_count(report.files, 'file')}, {report.size_bytes / 1e6:,.1f} MB" + (
            f"; {report.unchanged:,} are here already" * bool(report.unchanged)
        )
    yield ""
    for agent, workspace in report.workspaces.items():
        yield f"Agent {agent}: {_count(report.conversations[agent], 'conversation')}, workspace {workspace}"
    if report.kept:
        yield "\nChanged both here and in the source. What is here is kept:"
        yield from (f"  {path}" for path in report.kept[:_MOST_LISTED])
        if unlisted := report.kept[_MOST_LISTED:]:
            yield f"  and {len(unlisted):,} more, which --json lists"
    yield "\nWhat does not come along, or will act differently:"
    for note in report.notes:
        yield f"- {note.what}"
        yield textwrap.indent(note.remedy, "    ")


def outcome(report: Report) -> Iterator[str]:
    yield f"\nCopied {_count(report.files, 'file')}. {report.source} is as it was."
    if report.mended:
        yield f"Updated the paths in {', '.join(report.mended)}."
    if report.set_aside:
        yield f"What was here is now in {report.set_aside}."
    if report.exposed:
        yield f"Every agent can read the originals. Once all is well, delete or lock away {', '.join(report.exposed)}."
    doctor = f"Next: `{own_command()} doctor`"
    if report.restarted is None:
        yield f"{doctor}, then `{own_command()} {'gateway start' if is_system() else 'gateway'}`."
    else:
        yield f"The service {'is running' if report.restarted else 'did not start'} again. {doctor}."


def _count(number: int, thing: str) -> str:
    return f"{number:,} {thing}{'s' * (number != 1)}"
