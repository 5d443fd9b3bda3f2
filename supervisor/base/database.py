"""The supervisor's SQLite stores: opening, checking and repairing them. Everything here blocks."""

import fcntl
import os
import shutil
import sqlite3
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from agentproc.shared.disk import sync_directory
from agentproc.shared.set_aside import link_damaged, move_damaged
from agentproc.shared.sqlite import READ_ERRORS, OtherVersion, Schema, connect, may_be_damage, version_of
from supervisor.base.damage import report_damage
from supervisor.base.errors import UserError
from supervisor.base.stored import too_new

T = TypeVar("T")

LOGS = ("-wal", "-journal")
COMPANIONS = (*LOGS, "-shm")
_BUSY_SECONDS = 20


class Repaired(UserError):
    """A transaction met damage and was undone. The file has been repaired since, so it can be tried again."""


def open_database(path: Path, schema: Schema) -> sqlite3.Connection:
    """Raises `UserError` for a newer file, and otherwise `sqlite3.Error` or `OSError`."""
    if not path.exists():
        path.touch(0o600)
    try:
        connection = connect(path, schema, timeout=_BUSY_SECONDS)
    except OtherVersion:
        raise too_new(path) from None
    # A deleted row must not stay on a free page, from where a salvage could bring it back.
    connection.execute("PRAGMA secure_delete = ON")
    return connection


@contextmanager
def transaction(path: Path, schema: Schema, *, writes: bool = True) -> Iterator[sqlite3.Connection]:
    """For a store that several processes share. It is on disk when the block ends, and undone if that raises.

    Raises `Repaired`, or another `UserError` if the file cannot be used.
    """
    before = inode_of(path)
    try:
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        with _locked(path, fcntl.LOCK_SH), closing(open_database(path, schema)) as connection, connection:
            connection.execute("BEGIN IMMEDIATE" if writes else "BEGIN")
            yield connection
    except UnicodeEncodeError:  # of a value that the caller gave
        raise
    except (*READ_ERRORS, OSError) as error:
        # Another process may have met the same damage, and been first to repair it.
        if may_be_damage(error) and (repair_shared(path, schema) or before not in (None, inode_of(path))):
            raise Repaired(f"{path} was damaged, and has been rebuilt from what could be read; try again") from None
        if isinstance(error, sqlite3.Error | OSError):
            raise _unusable(path, error) from None
        raise


def inode_of(path: Path) -> int | None:
    try:
        return path.stat().st_ino
    except OSError:
        return None


def retry_after_repair(work: Callable[[], T]) -> T:
    """`work` makes one `transaction`."""
    try:
        return work()
    except Repaired:
        return work()


def repair_shared(path: Path, schema: Schema) -> bool:
    """As `repair`, between others' transactions. Raises `UserError`."""
    if not path.exists():
        return False
    try:
        with _locked(path, fcntl.LOCK_SH):
            if not find_damage(path, schema):
                return False
        with _locked(path, fcntl.LOCK_EX):
            repair(path, schema)
    except (sqlite3.Error, OSError) as error:
        raise _unusable(path, error) from None
    return True


def find_damage(path: Path, schema: Schema | None = None) -> str | None:
    """Check every page and, given its schema, every row. Returns the first fault. A missing file has none.

    Raises `sqlite3.Error` if something other than its content keeps the file from being read.
    """
    if not path.exists():
        return None
    try:
        with closing(sqlite3.connect(f"{path.as_uri()}?mode=rw", uri=True, timeout=_BUSY_SECONDS)) as connection:
            return _first_fault(connection, schema)
    except (*READ_ERRORS, TypeError) as error:
        if isinstance(error, sqlite3.Error) and not may_be_damage(error):
            raise
        return str(error)


def _first_fault(connection: sqlite3.Connection, schema: Schema | None) -> str | None:
    version = version_of(connection)
    if schema and version > schema.version:  # It is for the newer program to judge.
        return None
    (verdict,) = connection.execute("PRAGMA integrity_check(1)").fetchone()
    if verdict != "ok":
        return str(verdict).splitlines()[-1]
    present = {name for (name,) in connection.execute("SELECT name FROM sqlite_master")}
    for table, check in schema.row_checks.items() if schema and version else ():
        if schema and version in schema.upgrades and table not in present:  # Its upgrade adds the table.
            continue
        for row in connection.execute(f"SELECT * FROM {table}"):
            check(*row)
    return None


def repair(path: Path, schema: Schema) -> bool:
    """If it is damaged, replace it with one that holds every row that can still be read, keep it, and report that.

    Returns whether it was. Nobody else may write to it meanwhile. Raises `sqlite3.Error` or `OSError`.
    """
    if not (fault := find_damage(path, schema)):
        return False
    from supervisor.base.salvage import salvage

    with tempfile.TemporaryDirectory(prefix=".salvage-", dir=path.parent) as scratch:
        source, rebuilt = _copy_with_log_applied(path, Path(scratch, "source")), Path(scratch, "rebuilt")
        with closing(open_database(rebuilt, schema)) as connection, connection:
            rows = salvage(source, connection, schema)
        kept = link_damaged(path)
        for suffix in COMPANIONS:
            with suppress(FileNotFoundError):
                os.rename(f"{path}{suffix}", f"{kept}{suffix}")
        rebuilt.replace(path)
    sync_directory(path.parent)
    report_damage(path, kept, fault, f"{rows:,} rows were saved")
    return True


def repair_foreign(path: Path) -> None:
    """As `repair`, for a library's file, which gives its own schema. If that is lost too, the file is moved aside."""
    if not (fault := find_damage(path)):
        return
    query = "SELECT sql FROM sqlite_master WHERE name NOT LIKE 'sqlite_%' ORDER BY type != 'table'"
    try:
        with closing(sqlite3.connect(path)) as connection:
            schema = Schema(version_of(connection), tuple(sql for (sql,) in connection.execute(query)))
    except sqlite3.DatabaseError:
        report_damage(path, move_damaged(path), fault)
    else:
        repair(path, schema)


def _copy_with_log_applied(path: Path, copy: Path) -> Path:
    for suffix in ("", *LOGS):
        with suppress(FileNotFoundError):
            shutil.copyfile(f"{path}{suffix}", f"{copy}{suffix}")
    # Even where reading fails, SQLite first rolls a journal back, and merges a write-ahead log as it closes.
    with closing(sqlite3.connect(copy)) as connection, suppress(sqlite3.DatabaseError):
        version_of(connection)
    return copy


@contextmanager
def _locked(path: Path, how: int) -> Iterator[None]:
    """The lock is on the folder, since a repair replaces the file."""
    folder = os.open(path.parent, os.O_RDONLY | os.O_DIRECTORY)
    try:
        fcntl.flock(folder, how)
        yield
    finally:
        os.close(folder)


def _unusable(path: Path, error: Exception) -> UserError:
    return UserError(f"{path} cannot be used ({error}); see that its disk has room and that this user can write it")
