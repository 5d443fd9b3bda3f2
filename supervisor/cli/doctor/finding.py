"""What `clawherd doctor` reports."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Finding:
    """One result of a check. An `error` is something that cannot work, and makes `doctor` exit 1."""

    severity: Literal["ok", "warning", "error"]
    message: str
    remedy: str | None = None  # everything but `ok` has one
    fix: Callable[[], object] | None = None  # carries the remedy out, where that needs no choice and loses nothing
