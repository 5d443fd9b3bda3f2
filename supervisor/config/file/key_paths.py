"""Key paths as typed: `agents.list[0].id`, `agents.list.0.id` or `agents.defaults.models["openai/gpt-5.5"]`."""

import re
from typing import Any

from supervisor.base.errors import UserError
from supervisor.config.file.syntax import MAX_DEPTH
from supervisor.config.problems import suggestion

_STEP = re.compile(r"""\[(\d{1,9})\]|\["([^"]*)"\]|\['([^']*)'\]|\[([^\]]+)\]|(?:^|\.)((?:\\.|[^.\[\]\\])+)""")


def parse_key_path(typed: str) -> tuple[str | int, ...]:
    matches = list(_STEP.finditer(typed))
    if not 0 < len(matches) <= MAX_DEPTH or "".join(match[0] for match in matches) != typed:
        raise UserError(f"{typed[:200]!r} is not a key path; write it like agents.list[0].id")
    return tuple(map(_step, matches))


def _step(match: re.Match[str]) -> str | int:
    index, double_quoted, single_quoted, bracketed, dotted = match.groups()
    if index:
        return int(index)
    if dotted:
        return dotted.replace("\\.", ".")
    return double_quoted or single_quoted or bracketed or ""


def value_at(config: Any, path: tuple[str | int, ...]) -> Any:
    """Raises `UserError` if it is not set."""
    value = config
    for step in map(str, path):
        children = {str(index): item for index, item in enumerate(value)} if isinstance(value, list) else value
        if not isinstance(children, dict) or step not in children:
            hint = suggestion(step, children) if isinstance(children, dict) else ""
            raise UserError(f"{'.'.join(map(str, path))} is not set{hint}")
        value = children[step]
    return value
