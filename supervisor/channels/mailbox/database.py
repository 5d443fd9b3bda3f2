"""The mailbox's SQLite file. Writes are committed in order, in a thread; those that wait together share one sync."""

import logging
import sqlite3
import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import trio

from agentproc.shared.sqlite import READ_ERRORS, is_disk_full, is_passing, may_be_damage
from agentproc.shared.threads import run_in_thread
from supervisor.base.database import find_damage, inode_of, open_database, repair
from supervisor.base.errors import UserError
from supervisor.base.tasks import Tasks
from supervisor.channels.mailbox.schema import SCHEMA

log = logging.getLogger("mailbox")

T = TypeVar("T")

_RETRY_SECONDS = 1
_PASSING_SECONDS = 30  # after which a lock or an I/O error no longer counts as passing
_PRAGMAS = """PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;
    PRAGMA journal_size_limit = 4194304; PRAGMA cache_size = -512;"""


class MailboxError(UserError):
    """Something could not be stored in the mailbox, or read from it."""


@dataclass
class _Change:
    """What one task wrote with no `await` in between."""

    task: trio.lowlevel.Task
    statements: list[tuple[str, Sequence[Any]]] = field(default_factory=list)
    on_failure: list[Callable[[], object]] = field(default_factory=list)


class Database:
    """Queues writes, and commits what a task writes with no `await` in between together or not at all.

    A full disk is waited out, and another passing error for half a minute. Damage, whether found at the start or met
    later, is repaired on the spot. After any other error the change is dropped: see `if_not_stored`.
    """

    def __init__(self, path: Path, tasks: Tasks) -> None:
        """Raises `UserError` if the file cannot be opened."""
        self.fault: str | None = None  # why writes are waiting or failing
        self.failed_commits = 0
        # Called when the file may lack something that is in memory, so that its holder writes it again.
        self.rewriters: list[Callable[[], None]] = []
        self._path = path
        self._tasks = tasks
        self._queued: list[_Change] = []
        self._committed = trio.Event()  # of the latest write
        self._committed.set()
        self._writing = False
        self._dropped_a_change = False
        self._connections = ExitStack()
        self._writer_in_use = threading.Lock()
        try:
            if not self._open_if_intact():
                self._reopen()
        except (sqlite3.Error, OSError) as error:
            raise UserError(f"cannot open {path}: {error}") from None

    def read(self, query: str, *values: object) -> list[Any]:
        """What has been committed. Raises `MailboxError`.

        A look-up by key takes microseconds and never waits for the writer.
        """
        return self._reading(lambda: self._reader.execute(query, values).fetchall())

    def read_records(self, kind: type[T], query: str, *values: object) -> list[T]:
        """As `read`, for one column of msgpack."""

        def decoded() -> list[T]:
            rows = self._reader.execute(query, values).fetchall()
            return [msgspec.msgpack.decode(record, type=kind) for (record,) in rows]

        return self._reading(decoded)

    def write(self, statement: str, *values: object) -> None:
        self._change().statements.append((statement, values))

    def if_not_stored(self, undo: Callable[[], object]) -> None:
        """Call `undo`, before `synced` returns, if what this task has just written cannot be committed."""
        self._change().on_failure.append(undo)

    async def synced(self) -> None:
        """Wait until all that has been written is on disk, or has failed. On a full disk, that is until it has room."""
        await self._committed.wait()

    def not_stored(self) -> MailboxError:
        """The error to raise in place of an acknowledgement."""
        return MailboxError(self.fault or "the mailbox could not store it; see `clawherd logs`")

    def close(self) -> None:
        self._connections.close()

    def _change(self) -> _Change:
        task = trio.lowlevel.current_task()
        if not self._queued:
            self._committed = trio.Event()
        if not self._queued or self._queued[-1].task is not task:
            self._queued.append(_Change(task))
        if not self._writing:
            self._writing = True
            self._tasks.start_soon(self._commit_all)
        return self._queued[-1]

    async def _commit_all(self) -> None:
        while self._queued:
            await trio.lowlevel.checkpoint()  # What the tasks that were woken with this one write shares its sync.
            batch, self._queued, committed = self._queued, [], self._committed
            await self._store(batch)
            committed.set()
        self._writing = False

    async def _store(self, batch: list[_Change]) -> None:
        error = await self._commit_patiently(batch)
        if error and may_be_damage(error) and self._recover():
            error = await self._commit_patiently(batch)
        if not error:
            self.fault = None
            if self._dropped_a_change:
                self._rewrite()
        elif len(batch) > 1 and not is_passing(error):  # One bad change must not take the others with it.
            for change in batch:
                await self._store([change])
        else:
            self._note_fault(f"the mailbox cannot be written, so new messages are refused: {error}")
            self.failed_commits += 1
            self._dropped_a_change = True
            for undo in (undo for change in batch for undo in change.on_failure):
                undo()

    async def _commit_patiently(self, batch: list[_Change]) -> Exception | None:
        """Returns the error on which it gave up."""
        deadline = trio.current_time() + _PASSING_SECONDS
        while True:
            try:
                await run_in_thread(self._commit, batch)
                return None
            except Exception as error:
                if is_disk_full(error):
                    deadline = trio.current_time() + _PASSING_SECONDS
                elif not is_passing(error) or trio.current_time() > deadline:
                    return error
                self._note_fault(f"the mailbox cannot be written, so chats are waiting: {error}")
            await trio.sleep(_RETRY_SECONDS)

    def _commit(self, batch: list[_Change]) -> None:
        with self._writer_in_use, self._writer:
            if self._was_replaced():  # The next gateway would not find what is written.
                raise sqlite3.DatabaseError("its file was removed or replaced")
            for change in batch:
                for statement, values in change.statements:
                    self._writer.execute(statement, values)

    def _reading(self, read: Callable[[], T]) -> T:
        try:
            try:
                return read()
            except READ_ERRORS as error:
                if not (may_be_damage(error) and self._recover()):
                    raise
            return read()
        except READ_ERRORS as error:
            raise MailboxError(f"the mailbox cannot be read: {error}") from None

    def _recover(self) -> bool:
        """Returns whether the file is open again. It blocks the event loop, since any read would need the file."""
        was_replaced = self._was_replaced()
        try:
            with self._writer_in_use:
                was_damaged = self._reopen()
        except (sqlite3.Error, OSError, UserError) as error:
            self._note_fault(f"{self._path} cannot be repaired: {error}")
            return False
        if was_replaced or was_damaged:
            self._rewrite()
        return True

    def _was_replaced(self) -> bool:
        return inode_of(self._path) != self._inode

    def _rewrite(self) -> None:
        self._dropped_a_change = False
        for rewrite in self.rewriters:
            rewrite()

    def _open_if_intact(self) -> bool:
        """It is checked while open, since closing it would free the room of its log, which a full disk cannot spare."""
        try:
            self._open()
        except sqlite3.Error as error:
            if not may_be_damage(error):
                raise
            return False
        return not find_damage(self._path, SCHEMA)

    def _reopen(self) -> bool:
        """Returns whether it had to be repaired."""
        self.close()
        was_damaged = repair(self._path, SCHEMA)
        self._open()
        return was_damaged

    def _open(self) -> None:
        self._writer = self._connections.enter_context(closing(open_database(self._path, SCHEMA)))
        self._writer.executescript(_PRAGMAS)
        self._reader = self._connections.enter_context(closing(sqlite3.connect(self._path, isolation_level=None)))
        self._inode: int | None = inode_of(self._path)

    def _note_fault(self, fault: str) -> None:
        if fault != self.fault:
            log.error("%s", fault)
        self.fault = fault
