"""The names under which a model sees MCP tools: `<server>__<tool>`, in the letters that every provider takes."""

import itertools
import re
from collections.abc import Iterable

HELPER_PREFIX = "mcp/"  # of the name of a server's helper process
_SERVER_CHARS = 30
_TOTAL_CHARS = 64


def server_prefixes(servers: Iterable[str]) -> dict[str, str]:
    taken: set[str] = set()
    return {server: _unused(_safe(server, "mcp"), _SERVER_CHARS, taken) for server in servers}


def tool_name(prefix: str, tool: str, taken: set[str]) -> str:
    """Adds the name to `taken`."""
    return _unused(f"{prefix}__{_safe(tool, 'tool')}", _TOTAL_CHARS, taken)


def _safe(typed: str, fallback: str) -> str:
    name = re.sub(r"[^A-Za-z0-9_-]", "-", typed.strip()) or fallback
    return name if name[0].isalpha() else f"{fallback}-{name}"


def _unused(name: str, max_chars: int, taken: set[str]) -> str:
    """Tool lists ignore case, so names must differ in more than that."""
    suffixes = itertools.chain([""], (f"-{number}" for number in itertools.count(2)))
    candidates = (name[: max_chars - len(suffix)] + suffix for suffix in suffixes)
    chosen = next(candidate for candidate in candidates if candidate.lower() not in taken)
    taken.add(chosen.lower())
    return chosen
