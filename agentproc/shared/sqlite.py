"""Opening a SQLite file of ours, checking its version, and telling SQLite's errors apart."""

import sqlite3
import struct
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

# What reading a row can raise: SQLite's errors, and those of decoding a value that is not what was stored.
READ_ERRORS = (sqlite3.Error, ValueError, struct.error)

_FULL = ("SQLITE_FULL", "SQLITE_IOERR_SHMSIZE")
_PASSING = ("SQLITE_BUSY", "SQLITE_LOCKED", "SQLITE_PROTOCOL", "SQLITE_IOERR")
_ENVIRONMENT = ("SQLITE_READONLY", "SQLITE_CANTOPEN", "SQLITE_PERM")


class Schema(NamedTuple):
    version: int
    statements: tuple[str, ...]  # that create the tables and indexes
    # By table: called with a row's values, it raises `ValueError` or `TypeError` if they cannot be used.
    row_checks: Mapping[str, Callable[..., object]] = {}
    upgrades: Mapping[int, tuple[str, ...]] = {}  # by earlier version: the statements that bring it to this one
    auto_vacuum: bool = False


class OtherVersion(sqlite3.DatabaseError):
    """The file has another version of the schema, and was left as it is."""


def connect(path: Path | str, schema: Schema, *, timeout: float = 5) -> sqlite3.Connection:
    """Open it, and create or upgrade its tables. A current file is not written to, so a full disk is no obstacle.

    The caller closes the connection, and may use it from any one thread at a time.
    """
    connection = sqlite3.connect(path, timeout=timeout, check_same_thread=False)
    try:
        if version_of(connection) in (0, *schema.upgrades):
            _bring_up_to_date(connection, schema)
        if (version := version_of(connection)) != schema.version:
            raise OtherVersion(f"it is of version {version}")
    except BaseException:
        connection.close()
        raise
    return connection


def version_of(connection: sqlite3.Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])


def _bring_up_to_date(connection: sqlite3.Connection, schema: Schema) -> None:
    if schema.auto_vacuum:
        connection.execute("PRAGMA auto_vacuum = FULL")
    steps = {0: schema.statements, **schema.upgrades}
    with connection:
        connection.execute("BEGIN IMMEDIATE")
        if (version := version_of(connection)) in steps:  # Another process may have come first.
            for statement in (*steps[version], f"PRAGMA user_version = {schema.version}"):
                connection.execute(statement)


def is_disk_full(error: BaseException) -> bool:
    return _name(error).startswith(_FULL)


def is_passing(error: BaseException) -> bool:
    """Whether the same statement may work in a moment."""
    return _name(error).startswith((*_FULL, *_PASSING))


def may_be_damage(error: BaseException) -> bool:
    """Whether the file's content can be the cause, and not the disk, a lock or a permission."""
    return isinstance(error, READ_ERRORS) and not is_passing(error) and not _name(error).startswith(_ENVIRONMENT)


def _name(error: BaseException) -> str:
    return getattr(error, "sqlite_errorname", None) or ""
