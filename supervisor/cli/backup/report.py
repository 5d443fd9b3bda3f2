"""How the backup commands name what an archive lacks, and the damaged stores in it."""

from collections.abc import Iterator
from itertools import islice

from supervisor.base.output import printable
from supervisor.cli.backup.archive import Contents

_MOST_LINES = 50
_MOST_PATH_CHARS = 200


def exceptions(contents: Contents) -> dict[str, object]:
    """The fields for `--json`."""
    return {
        "skipped": [{"path": path, "reason": reason} for path, reason in contents.skipped.items()],
        "damaged": [{"path": path, "reason": reason} for path, reason in contents.damaged.items()],
    }


def exception_lines(contents: Contents) -> Iterator[str]:
    for path, reason in islice(contents.skipped.items(), _MOST_LINES):
        shown = path if len(path) <= _MOST_PATH_CHARS else f"{path[:_MOST_PATH_CHARS]}…"
        yield printable(f"Left out {shown}: {reason}.")
    if (more := len(contents.skipped) - _MOST_LINES) > 0:
        yield f"Left out {more:,} more, which `clawherd backup verify --json FILE` lists."
    for path, fault in contents.damaged.items():
        yield printable(f"{path} is damaged ({fault}), and the backup holds it as it is.")
    if contents.damaged:
        yield "`clawherd doctor` says how to repair a damaged store; make a new backup after that."
