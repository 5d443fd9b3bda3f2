"""The rows of a `sessions.json`, which an agent may have written."""

import json
import os
import stat
from pathlib import Path
from typing import Any

Rows = dict[str, dict[str, Any]]  # by session key


def read_rows(index: Path) -> Rows:
    """Nothing, if it is missing, damaged or not a plain file."""
    try:
        with open(os.open(index, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
            rows = json.load(file) if stat.S_ISREG(os.fstat(file.fileno()).st_mode) else {}
    except (OSError, ValueError, RecursionError):
        return {}
    return {key: row for key, row in rows.items() if isinstance(row, dict)} if isinstance(rows, dict) else {}
