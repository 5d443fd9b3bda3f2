"""Reading a SQLite database of OpenClaw's, and leaving it and its folder as they are."""

import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path


@contextmanager
def foreign_database(path: Path) -> Iterator[sqlite3.Connection]:
    """Even a read-only connection writes beside a database that has a log, so such a one is read from a copy."""
    logs = [
        suffix for suffix in ("-wal", "-journal") if (log := Path(f"{path}{suffix}")).is_file() and log.stat().st_size
    ]
    if not logs:
        with closing(sqlite3.connect(f"{path.as_uri()}?immutable=1", uri=True)) as database:
            yield database
        return
    with tempfile.TemporaryDirectory() as scratch:
        for suffix in ("", *logs):
            shutil.copyfile(f"{path}{suffix}", f"{scratch}/copy{suffix}")
        with closing(sqlite3.connect(f"{scratch}/copy")) as database:
            yield database


def has_table(database: sqlite3.Connection, name: str) -> bool:
    return bool(database.execute("SELECT 1 FROM sqlite_master WHERE name = ?", [name]).fetchone())
