"""What can be wrong with a config."""

from collections.abc import Collection, Iterable, Sequence
from typing import Literal

import msgspec

from supervisor.base.errors import UserError

_MAX_LISTED = 20


class Problem(msgspec.Struct, frozen=True):
    path: str  # dotted, as in `agents.list.0.tools.allow`
    message: str
    severity: Literal["error", "warning"] = "error"
    file: str | None = None
    line: int | None = None
    stops_agent: str | None = None

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.file, self.line) if part)
        return ": ".join(part for part in (place, self.path, self.message) if part)


def warning(path: str, message: str) -> Problem:
    return Problem(path, message, "warning")


def stop_agent(agent_id: str, path: str, reason: str) -> Problem:
    """A setting that restricts this agent and that we do not implement: it does not run, and the others do."""
    return Problem(path, f"agent {agent_id} will not run: {reason}", "warning", stops_agent=agent_id)


def nearest(word: str, known: Iterable[str]) -> str | None:
    """The valid spelling that `word` is most likely a slip for."""
    import difflib

    by_lower_case = {name.lower(): name for name in known}
    matches = difflib.get_close_matches(word[:100].lower(), by_lower_case, n=1, cutoff=0.7)
    return by_lower_case[matches[0]] if matches else None


def suggestion(word: str, known: Iterable[str]) -> str:
    """The end of a message about a misspelt word."""
    return f'; did you mean "{match}"?' if (match := nearest(word, known)) else ""


def choices(word: str, known: Collection[str], what: str) -> str:
    """The end of a message about an unknown name: all the names if they are few, and else the nearest."""
    return f"; the {what} are {', '.join(known)}" if len(known) <= _MAX_LISTED else suggestion(word, known)


class SecretUnavailable(Exception):
    """A variable or a secret cannot be had. The message never holds a secret."""


class ConfigError(UserError):
    exit_status = 78

    def __init__(self, problems: Sequence[Problem]) -> None:
        self.problems = tuple(problem for problem in problems if problem.severity == "error")
        self.warnings = tuple(problem for problem in problems if problem.severity == "warning")
        super().__init__("\n".join(map(str, self.problems)))
