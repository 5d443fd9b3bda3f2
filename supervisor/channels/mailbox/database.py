"""The mailbox's SQLite file. Writes are committed in order, in a thread; those that wait together share one sync."""

import logging
import sqlite3
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import trio

from supervisor.base.errors import UserError
from supervisor.base.stored import too_new
from supervisor.base.tasks import Tasks

log = logging.getLogger("mailbox")

VERSION = 1
_SCHEMA = f"""
BEGIN;
-- A finished message keeps its row, without the letter, so that the network cannot deliver it twice.
CREATE TABLE inbox (seq INTEGER PRIMARY KEY, id TEXT UNIQUE NOT NULL, at_ms INTEGER NOT NULL, sender TEXT, letter BLOB);
CREATE INDEX unfinished ON inbox (seq) WHERE letter IS NOT NULL;
CREATE TABLE outbox (seq INTEGER PRIMARY KEY, key TEXT UNIQUE NOT NULL, parcel BLOB NOT NULL);
-- A parcel's text or file. It stands apart, since the parcel is written again for each message that it takes.
CREATE TABLE contents (key TEXT PRIMARY KEY, content BLOB NOT NULL);
CREATE TABLE routes (session_key TEXT PRIMARY KEY, destination BLOB NOT NULL);
CREATE TABLE history (seq INTEGER PRIMARY KEY, chat TEXT NOT NULL, at_ms INTEGER NOT NULL, line TEXT NOT NULL);
CREATE INDEX by_chat ON history (chat, seq);
PRAGMA user_version = {VERSION};
COMMIT;
"""
_RETRY_SECONDS = 1


class Database:
    """What is written with no `await` in between is committed together or not at all."""

    def __init__(self, path: Path, tasks: Tasks) -> None:
        self.fault: str | None = None  # why writes are waiting
        self._tasks = tasks
        try:
            self._writer = _open_or_replace(path)
            self._reader = sqlite3.connect(path, isolation_level=None)
        except (sqlite3.Error, OSError) as error:
            raise UserError(f"cannot open {path}: {error}") from None
        self._queued: list[tuple[str, Sequence[Any]]] = []
        self._committed = trio.Event()  # of the latest write
        self._committed.set()
        self._writing = False

    def read(self, query: str, *values: object) -> list[Any]:
        """What has been committed. A look-up by key takes microseconds and never waits for the writer."""
        return self._reader.execute(query, values).fetchall()

    def write(self, statement: str, *values: object) -> None:
        if not self._queued:
            self._committed = trio.Event()
        self._queued.append((statement, values))
        if not self._writing:
            self._writing = True
            self._tasks.start_soon(self._commit_all)

    async def synced(self) -> None:
        """Wait until all that has been written is on disk. While the disk is full, that is until it has room."""
        await self._committed.wait()

    async def _commit_all(self) -> None:
        while self._queued:
            await trio.lowlevel.checkpoint()  # What the tasks that were woken with this one write shares its sync.
            batch, self._queued, committed = self._queued, [], self._committed
            while fault := await trio.to_thread.run_sync(self._commit, batch):
                if fault != self.fault:
                    log.error("%s", fault)
                self.fault = fault
                await trio.sleep(_RETRY_SECONDS)
            self.fault = None
            committed.set()
        self._writing = False

    def _commit(self, batch: list[tuple[str, Sequence[Any]]]) -> str | None:
        try:
            with self._writer:
                for statement, values in batch:
                    self._writer.execute(statement, values)
        except sqlite3.Error as error:
            return f"the mailbox cannot be written, so chats are waiting: {error}"
        return None


def _open_or_replace(path: Path) -> sqlite3.Connection:
    try:
        return _open(path)
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorcode not in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            raise
        for part in path.parent.glob(f"{path.name}*"):
            part.replace(part.with_name(f"damaged-{part.name}"))
        log.error("set aside %s, with the messages that waited in it: %s", path, error)
        return _open(path)


def _open(path: Path) -> sqlite3.Connection:
    path.touch(0o600)
    connection = sqlite3.connect(path, check_same_thread=False)
    (version,) = connection.execute("PRAGMA user_version").fetchone()
    if version > VERSION:
        raise too_new(path)
    if version == 0:  # It writes each time, which would keep the gateway from starting on a full disk.
        connection.execute("PRAGMA auto_vacuum = FULL")
    connection.executescript(
        """PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;
        PRAGMA journal_size_limit = 4194304; PRAGMA cache_size = -512;"""
    )
    if version == 0:
        connection.executescript(_SCHEMA)
    return connection
