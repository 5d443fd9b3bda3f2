"""What can be wrong with a config."""

from collections.abc import Sequence
from typing import Literal

import msgspec

from supervisor.errors import UserError


class Problem(msgspec.Struct, frozen=True):
    path: str  # dotted, as in `agents.list.0.tools.allow`
    message: str
    severity: Literal["error", "warning"] = "error"
    file: str | None = None
    line: int | None = None

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.file, self.line) if part)
        return ": ".join(part for part in (place, self.path, self.message) if part)


class ConfigError(UserError):
    exit_status = 78

    def __init__(self, problems: Sequence[Problem]) -> None:
        super().__init__("\n".join(map(str, problems)))
        self.problems = tuple(problems)
