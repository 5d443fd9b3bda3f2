"""What is done to an agent's sessions between turns: writing the index behind, and clearing out what is spent."""

import logging
import time

import trio

from agentproc.protocol.frames import CallFailed
from agentproc.protocol.sessions import Retention, TidySessions
from agentproc.sessions.pacing import DiskTask
from agentproc.sessions.store import SessionStore

log = logging.getLogger(__name__)

_INDEX_DELAY_SECONDS = 1
_INDEX_DELAY_PER_CPU_SECOND = 200  # A large index is written less often, and so never takes more than 0.5% of a core.
_FIRST_TIDY_SECONDS = 3600
_ROWS_BETWEEN_SHELVINGS = 250


async def run_maintenance(store: SessionStore, retention: Retention | None) -> None:
    """Write the index a little after it changes, and tidy up about once a day."""
    flushing, cost = DiskTask(), 0.0
    tidy_at, shelve_at = trio.current_time() + _FIRST_TIDY_SECONDS, _ROWS_BETWEEN_SHELVINGS
    while True:
        await store.changed.wait()
        await trio.sleep(max(_INDEX_DELAY_SECONDS, cost * _INDEX_DELAY_PER_CPU_SECOND))
        store.changed = trio.Event()
        if retention and trio.current_time() >= tidy_at:
            tidy_at = trio.current_time() + 86_400
            try:
                await tidy(store, TidySessions(retention, dry_run=False))
            except CallFailed as error:
                log.warning("%s", error)
        if len((index := await store.index()).rows) >= shelve_at:
            await _shelve_single_calls(store)
            shelve_at = len(index.rows) + _ROWS_BETWEEN_SHELVINGS
        cost = await flushing.do(lambda: _timed_flush(store))


async def tidy(store: SessionStore, request: TidySessions) -> list[str]:
    from agentproc.sessions.retention import clear_shelf, delete_spent_archives, spent_sessions

    index, retention, gone = await store.index(), request.retention, []
    before = index.rows.copy()
    try:
        spent = await trio.to_thread.run_sync(spent_sessions, index, retention, time.time())
        if request.dry_run:
            return list(spent)
        for key, file in spent.items():
            if key not in store.in_use and index.rows.get(key) is before.get(key):  # Nobody has come back to it.
                if file:
                    file.unlink(missing_ok=True)
                store.forget(index, key)
                gone.append(key)
            await trio.lowlevel.checkpoint()
        await trio.to_thread.run_sync(delete_spent_archives, index.folder, retention, time.time())
        await trio.to_thread.run_sync(clear_shelf, index.folder, retention, time.time())
    except OSError as error:
        raise CallFailed(f"cannot tidy the sessions: {error}") from None
    return gone


async def _shelve_single_calls(store: SessionStore) -> None:
    from agentproc.sessions.retention import older_single_calls, shelve

    index = await store.index()
    try:
        for key in older_single_calls(index):
            if key not in store.in_use and (row := index.get(key)):
                shelve(index.transcript(row))
                store.forget(index, key)
            await trio.lowlevel.checkpoint()
    except OSError as error:
        log.warning("cannot move old one-off sessions aside: %s", error)


def _timed_flush(store: SessionStore) -> float:
    began = time.thread_time()
    store.flush()
    return time.thread_time() - began
