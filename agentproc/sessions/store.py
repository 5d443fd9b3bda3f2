"""An agent's sessions: one writer at a time for each, a bounded cache of them, and the index written behind."""

import contextlib
import logging
import os
import time
import uuid
import weakref
from collections.abc import AsyncIterator, Collection
from pathlib import Path

import trio

from agentproc.protocol.frames import CallFailed
from agentproc.protocol.lifecycle import AgentSpec
from agentproc.protocol.link import Handlers
from agentproc.protocol.messages import now_ms
from agentproc.protocol.sessions import (
    DescribeSession,
    History,
    ListSessions,
    MessagePage,
    ReadHistory,
    ReadMessages,
    ResetPolicy,
    ResetSession,
    SessionInfo,
    SessionList,
    TidySessions,
)
from agentproc.sessions.entries import Notes
from agentproc.sessions.expiry import expired
from agentproc.sessions.index import INDEX_NAME, SIZE, Row, SessionIndex
from agentproc.sessions.listing import current_row, describe, last_run, list_sessions
from agentproc.sessions.pacing import DiskChore
from agentproc.sessions.session import Session
from agentproc.sessions.transcript import Header, Loaded, Transcript
from agentproc.stored import aside, epoch_ms

log = logging.getLogger(__name__)

MAX_CACHED_SESSIONS = 64
MAX_CACHED_BYTES = 32 * 1024 * 1024
_INDEX_DELAY_SECONDS = 1
_INDEX_DELAY_PER_CPU_SECOND = 200  # A large index is written less often, and so never takes more than 0.5% of a core.
_FIRST_TIDY_SECONDS = 3600
_ROWS_BETWEEN_SHELVINGS = 250
_FILES_READ_IN_PLACE = 20
_COUNTERS = ("compactionCount", "memoryFlushCompactionCount")


class SessionStore:
    """This process is the only writer of its sessions, so it takes no lock file and heeds none."""

    def __init__(self, spec: AgentSpec) -> None:
        self._spec = spec
        self._folder = Path(spec.sessions.directory)
        self._index: SessionIndex | None = None
        self._index_changed = trio.Event()
        self._loading = trio.Lock()
        self._locks: weakref.WeakValueDictionary[str, trio.Lock] = weakref.WeakValueDictionary()
        self._resting: dict[str, Session] = {}  # least recently used first
        self._resting_bytes = 0
        self._lagging: set[str] | None = None
        self._syncing, self._flushing = DiskChore(), DiskChore()

    def handlers(self, handlers: Handlers) -> None:
        handlers.add(ListSessions, self._list)
        handlers.add(DescribeSession, self._describe)
        handlers.add(ResetSession, self._reset)
        handlers.add(ReadHistory, self._history)
        handlers.add(ReadMessages, self._messages)
        handlers.add(TidySessions, self._tidy)

    async def run(self) -> None:
        """Write the index a little after it changes, and tidy up about once a day."""
        cost, tidy_at = 0.0, trio.current_time() + _FIRST_TIDY_SECONDS
        shelve_at = _ROWS_BETWEEN_SHELVINGS
        while True:
            await self._index_changed.wait()
            await trio.sleep(max(_INDEX_DELAY_SECONDS, cost * _INDEX_DELAY_PER_CPU_SECOND))
            self._index_changed = trio.Event()
            if trio.current_time() >= tidy_at:
                tidy_at = trio.current_time() + 86_400
                await self.tidy()
            if len((index := await self.index()).rows) >= shelve_at:
                await self._shelve(index)
                shelve_at = len(index.rows) + _ROWS_BETWEEN_SHELVINGS
            cost = await self._flushing.do(self._timed_flush)

    async def tidy(self) -> None:
        """Delete what the retention settings no longer keep."""
        try:
            if retention := self._spec.sessions.retention:
                await self._tidy(TidySessions(retention, dry_run=False))
        except CallFailed as error:
            log.warning("%s", error)

    async def _tidy(self, request: TidySessions) -> list[str]:
        from agentproc.sessions.retention import clear_shelf, delete_spent_archives, spent_sessions

        index, retention, gone = await self.index(), request.retention, []
        before = index.rows.copy()
        try:
            spent = await trio.to_thread.run_sync(spent_sessions, index, retention, time.time())
            if request.dry_run:
                return list(spent)
            for key, file in spent.items():
                if key not in self._locks and index.rows.get(key) is before.get(key):  # Nobody has come back to it.
                    file.unlink(missing_ok=True)
                    self._forget(index, key)
                    self._index_changed.set()
                    gone.append(key)
                await trio.lowlevel.checkpoint()
            await trio.to_thread.run_sync(delete_spent_archives, self._folder, retention, time.time())
            await trio.to_thread.run_sync(clear_shelf, self._folder, retention, time.time())
        except OSError as error:
            raise CallFailed(f"cannot tidy the sessions: {error}") from None
        return gone

    def flush(self) -> None:
        """Write the index now, if it has changed. Blocks."""
        if (index := self._index) and index.unsaved:
            index.unsaved = False
            try:
                index.save(index.rows.copy())
            except OSError as error:
                index.unsaved = True
                log.warning("cannot write the session index: %s", error)

    @contextlib.asynccontextmanager
    async def open(self, key: str, reset: ResetPolicy, inputs: Collection[str] = ()) -> AsyncIterator[Session]:
        """Wait for the session and hold it. A reset that is due waits if `inputs` has the id of one that it holds."""
        async with self._lock(key):
            index = await self.index()
            try:
                session, row = await self._take(index, key)
                if self._is_due(session, row, reset) and not any(map(session.knows, inputs)):
                    session, row = self._renew(index, key, session)
            except OSError as error:
                raise CallFailed(f"cannot open this session's transcript: {error}. /new starts another") from None
            try:
                session.answer_open_calls()
                yield session
            finally:
                self._put_back(index, session, row, reset)

    async def index(self) -> SessionIndex:
        if self._index is None:
            async with self._loading:
                if self._index is None:
                    try:
                        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                        self._index = await self._read_index()
                    except OSError as error:
                        raise CallFailed(f"cannot read the sessions: {error}") from None
                    if self._index.unsaved:
                        self._index_changed.set()
        return self._index

    async def _read_index(self) -> SessionIndex:
        if len(os.listdir(self._folder)) > _FILES_READ_IN_PLACE:
            return await trio.to_thread.run_sync(SessionIndex, self._folder / INDEX_NAME)
        return SessionIndex(self._folder / INDEX_NAME)

    async def _shelve(self, index: SessionIndex) -> None:
        from agentproc.sessions.retention import older_single_calls, shelve

        try:
            for key in older_single_calls(index):
                if key not in self._locks and (row := index.get(key)):
                    shelve(index.transcript(row))
                    self._forget(index, key)
                await trio.lowlevel.checkpoint()
        except OSError as error:
            log.warning("cannot move old one-off sessions aside: %s", error)

    def _forget(self, index: SessionIndex, key: str) -> None:
        self._evict(key)
        del index.rows[key]
        index.unsaved = True

    def _timed_flush(self) -> float:
        began = time.thread_time()
        self.flush()
        return time.thread_time() - began

    def _lock(self, key: str) -> trio.Lock:
        return self._locks.setdefault(key, trio.Lock())

    async def _take(self, index: SessionIndex, key: str) -> tuple[Session, Row]:
        session = self._evict(key)
        if session and not session.transcript.changed_on_disk() and (row := index.get(key)):
            return session, row
        if key not in index.rows or not (row := await trio.to_thread.run_sync(current_row, index, key)):
            return self._begin(index, key, {})
        return await trio.to_thread.run_sync(self._load, index, key, row), row

    def _load(self, index: SessionIndex, key: str, row: Row) -> Session:
        header = Header(id=row["sessionId"], cwd=self._spec.workspace.path, clawherd=Notes(session_key=key))
        transcript = Transcript(index.transcript(row), header)
        loaded = transcript.load()
        session = Session(key, header.id, transcript, loaded, self._syncing)
        session.facts = {name: row[name] for name in _COUNTERS if isinstance(row.get(name), int)}
        session.must_record_key = not loaded.names_its_key and SIZE not in row
        return session

    def _begin(self, index: SessionIndex, key: str, inputs: dict[str, str]) -> tuple[Session, Row]:
        header = Header(id=str(uuid.uuid4()), cwd=self._spec.workspace.path, clawherd=Notes(1, key, inputs))
        row = index.successor(key, header.id, epoch_ms(header.timestamp))
        self._save(index, key, row)
        transcript = Transcript(self._folder / f"{header.id}.jsonl", header)
        return Session(key, header.id, transcript, Loaded(earlier_inputs=inputs), self._syncing), row

    def _is_due(self, session: Session, row: Row, policy: ResetPolicy) -> bool:
        started = epoch_ms(row.get("sessionStartedAt")) or session.started_ms
        last_input = epoch_ms(row.get("lastInteractionAt") or row.get("updatedAt")) or started
        return expired(policy, started, last_input, now_ms(), self._spec.timezone)

    def _renew(self, index: SessionIndex, key: str, old: Session | None) -> tuple[Session, Row]:
        inputs = {}
        if row := index.get(key):
            path = index.transcript(row)
            archive = aside(path, "reset")
            with contextlib.suppress(FileNotFoundError):
                path.rename(archive)
            inputs = old.recent_inputs(archive.name) if old else {}
        return self._begin(index, key, inputs)

    def _put_back(self, index: SessionIndex, session: Session, row: Row, policy: ResetPolicy) -> None:
        transcript = session.transcript
        if transcript.close():
            facts = last_run(reversed(session.messages))
            last_input = row.get("lastInteractionAt", session.started_ms)
            facts["lastInteractionAt"] = last_input if policy.background else now_ms()
            if session.measured_from >= len(session.messages):
                facts["totalTokens"] = session.context.tokens
            row.setdefault("sessionStartedAt", session.started_ms)
            where = {"sessionFile": str(transcript.path), SIZE: transcript.size, "updatedAt": now_ms()}
            self._save(index, session.key, row | facts | session.facts | where)
        self._resting[session.key] = session
        self._resting_bytes += session.weight
        while len(self._resting) > MAX_CACHED_SESSIONS:
            self._evict(next(iter(self._resting)))
        # The largest does not count: reading it again for each of its turns would be the worst of all.
        if self._resting_bytes > MAX_CACHED_BYTES:
            largest = max(self._resting.values(), key=lambda resting: resting.weight)
            for key in [key for key in self._resting if key not in (largest.key, session.key)]:
                if self._resting_bytes - largest.weight > MAX_CACHED_BYTES:
                    self._evict(key)

    def _evict(self, key: str) -> Session | None:
        if session := self._resting.pop(key, None):
            self._resting_bytes -= session.weight
        return session

    def _save(self, index: SessionIndex, key: str, row: Row) -> None:
        index.put(key, row)
        self._index_changed.set()

    async def _list(self, request: ListSessions) -> SessionList:
        """Nobody else writes here, so a row lags only since a crash, or while its session is in use."""
        index = await self.index()
        if self._lagging is None:
            self._lagging = await trio.to_thread.run_sync(index.lagging)
        return await trio.to_thread.run_sync(list_sessions, index, request, {*self._lagging, *self._locks})

    async def _describe(self, request: DescribeSession) -> SessionInfo | None:
        row = await trio.to_thread.run_sync(current_row, await self.index(), request.key)
        return describe(request.key, row) if row else None

    async def _history(self, request: ReadHistory) -> History:
        from agentproc.sessions.recall.views import read_history

        path, _ = await self._locate(request.key)
        return await trio.to_thread.run_sync(read_history, path, request)

    async def _messages(self, request: ReadMessages) -> MessagePage:
        from agentproc.sessions.recall.views import read_messages

        return await trio.to_thread.run_sync(read_messages, *await self._locate(request.key), request)

    async def _locate(self, key: str) -> tuple[Path, str]:
        index = await self.index()
        if not (row := index.get(key)):
            raise CallFailed(f"there is no session {key[:200]!r}", "unknown-session")
        return index.transcript(row), row["sessionId"]

    async def _reset(self, request: ResetSession) -> str:
        from agentproc.sessions.retention import shelve

        async with self._lock(request.key):
            index = await self.index()
            old = None
            with contextlib.suppress(OSError):  # A reset is the way out of a transcript that cannot be read.
                old, _ = await self._take(index, request.key)
            try:
                if request.one_off and (spent := index.get(request.key)):
                    shelve(index.transcript(spent))
                    old = None
                session, row = self._renew(index, request.key, old)
            except OSError as error:
                raise CallFailed(f"cannot archive this session's transcript: {error}") from None
            try:
                session.record_key()  # Makes the file, so that the reset outlasts a crash.
                await session.sync()
            finally:
                self._put_back(index, session, row, ResetPolicy())
            return session.id
