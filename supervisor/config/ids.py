"""Agent ids, which also name folders and begin session keys."""

import re

DEFAULT_AGENT = "main"


def normalize_agent_id(written: str) -> str:
    """`Front Desk!` is `front-desk`. Empty when nothing usable is left."""
    name = written.strip().lower()
    if re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,63}", name):
        return name
    return re.sub(r"[^a-z0-9_-]+", "-", name).strip("-")[:64]
