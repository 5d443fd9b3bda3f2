"""What is done to an agent's sessions between turns: writing the index behind, and deleting what has expired."""

import logging
import time

import trio

from agentproc.protocol.frames import CallFailed
from agentproc.protocol.sessions import Retention, TidySessions
from agentproc.sessions.pacing import DiskTask
from agentproc.sessions.retention import (
    archive_one_off,
    delete_expired_archives,
    delete_expired_one_offs,
    expired_sessions,
    older_single_calls,
)
from agentproc.sessions.settled_time import settled_time
from agentproc.sessions.store import SessionStore
from agentproc.shared.threads import run_in_thread

log = logging.getLogger(__name__)

_INDEX_DELAY_SECONDS = 1
_INDEX_DELAY_PER_CPU_SECOND = 200  # A large index is written less often, and so never takes more than 0.5% of a core.
_FIRST_CLEANUP_SECONDS = 3600
_ROWS_BETWEEN_ARCHIVING = 250


async def run_maintenance(store: SessionStore, retention: Retention | None) -> None:
    """Write the index a little after it changes, and clean up about once a day."""
    flushing, cost = DiskTask(), 0.0
    cleanup_at, archive_at = trio.current_time() + _FIRST_CLEANUP_SECONDS, _ROWS_BETWEEN_ARCHIVING
    while True:
        await store.changed.wait()
        await trio.sleep(max(_INDEX_DELAY_SECONDS, cost * _INDEX_DELAY_PER_CPU_SECOND))
        store.changed.clear()
        if retention and trio.current_time() >= cleanup_at:
            cleanup_at = trio.current_time() + 86_400
            try:
                now = await run_in_thread(settled_time, (await store.index()).folder, time.time())
                await clean_up(store, TidySessions(retention, dry_run=False), now)
            except (CallFailed, OSError) as error:
                log.warning("%s", error)
        if len((index := await store.index()).rows) >= archive_at:
            await _archive_single_calls(store)
            archive_at = len(index.rows) + _ROWS_BETWEEN_ARCHIVING
        cost = await flushing.do(lambda: _timed_flush(store))


async def clean_up(store: SessionStore, request: TidySessions, now: float | None = None) -> list[str]:
    """Delete expired sessions and archives, and return the sessions' keys. A session in use is kept."""
    index, retention, gone = await store.index(), request.retention, []
    now = time.time() if now is None else now
    before = index.rows.copy()
    try:
        expired = await run_in_thread(expired_sessions, index, retention, now)
        if request.dry_run:
            return list(expired)
        for key, file in expired.items():
            if key not in store.in_use and index.rows.get(key) is before.get(key):  # Nobody has come back to it.
                if file:
                    file.unlink(missing_ok=True)
                store.forget(index, key)
                gone.append(key)
            await trio.lowlevel.checkpoint()
        await run_in_thread(delete_expired_archives, index.folder, retention, now)
        await run_in_thread(delete_expired_one_offs, index.folder, retention, now)
    except OSError as error:
        raise CallFailed(f"cannot tidy the sessions: {error}") from None
    return gone


async def _archive_single_calls(store: SessionStore) -> None:
    index = await store.index()
    try:
        for key in older_single_calls(index):
            if key not in store.in_use and (row := index.get(key)):
                archive_one_off(index.transcript(row))
                store.forget(index, key)
            await trio.lowlevel.checkpoint()
    except OSError as error:
        log.warning("cannot move old one-off sessions aside: %s", error)


def _timed_flush(store: SessionStore) -> float:
    began = time.thread_time()
    store.flush()
    return time.thread_time() - began
