"""Fires each job when it is due. Between runs it holds one number, however many jobs there are."""

import logging
import math
from collections.abc import Awaitable, Callable
from typing import TypeVar

import trio

from supervisor.base.errors import UserError
from supervisor.config.features.schedule_paths import cron_is_on
from supervisor.config.settings import Settings
from supervisor.features.schedule.editing import order_run, plan
from supervisor.features.schedule.jobs import At, Firing, Job, RunRecord
from supervisor.features.schedule.openclaw_import import import_jobs
from supervisor.features.schedule.store import Store, open_store
from supervisor.features.schedule.times import next_time

log = logging.getLogger("cron")

# Sleep goes by the monotonic clock, so this is how long a change of the wall clock can pass unnoticed.
_LONGEST_SLEEP = 60
# A job waits out a smaller step back, so as not to run twice. After a larger one, its times were simply wrong.
_CORRECTION_MS = 86_400_000
_PAUSES_MS = (30_000, 60_000, 300_000, 900_000, 3_600_000)  # after so many failures in a row

T = TypeVar("T")
Perform = Callable[[Job, Firing], Awaitable[RunRecord | None]]


class Scheduler:
    def __init__(self, settings: Callable[[], Settings], now_ms: Callable[[], int], perform: Perform) -> None:
        self._fault: str | None = None
        self.stopping = False
        self.active: set[str] = set()
        self._settings, self._now, self._perform = settings, now_ms, perform
        self._changed = trio.Event()

    async def transact(self, work: Callable[[Store], T]) -> T:
        def in_thread() -> T:
            with open_store(self._settings()) as store:
                return work(store)

        return await trio.to_thread.run_sync(in_thread)

    def look_again(self) -> None:
        self._changed.set()

    async def problems(self) -> list[str]:
        try:
            return [self._fault] if self._fault else await self.transact(Store.import_problems)
        except UserError as error:
            return [str(error)]

    async def run(self) -> None:
        await self._persist(lambda store: import_jobs(store, self._settings(), self._now()))
        async with trio.open_nursery() as nursery:
            while True:
                self._changed = trio.Event()
                jobs, wake_ms = await self._persist(self._claim) if not self.stopping else ([], None)
                for job in jobs:
                    self.active.add(job.id)
                    nursery.start_soon(self._fire, job)
                await self._sleep_until(wake_ms)

    async def _persist(self, work: Callable[[Store], T]) -> T:
        """While the disk is full, that is until it has room."""
        while True:
            try:
                result, self._fault = await self.transact(work), None
                return result
            except UserError as error:
                if str(error) != self._fault:
                    log.error("%s", error)
                self._fault = str(error)
                await trio.sleep(_LONGEST_SLEEP)

    async def _sleep_until(self, wake_ms: int | None) -> None:
        earliest = self._now() - _CORRECTION_MS
        while not self._changed.is_set() and earliest < (now := self._now()) < (wake_ms or math.inf):
            with trio.move_on_after(min((wake_ms - now) / 1000, _LONGEST_SLEEP) if wake_ms else math.inf):
                await self._changed.wait()

    def _claim(self, store: Store) -> tuple[list[Job], int | None]:
        """That a run has been ordered is on disk before it starts."""
        settings, now, active = self._settings(), self._now(), set(self.active)
        for job in store.planned_after(now + _CORRECTION_MS):
            _replan(job, settings, now)
            store.put(job)
        claimed: list[Job] = []
        room = max(settings.config.cron.max_concurrent_runs - len(active), 0)
        # With cron off, the runs that were ordered by hand or by a webhook are still made.
        horizon = now if cron_is_on(settings) else 0
        due = [job for job in store.due(horizon, room + len(active)) if job.id not in active][:room]
        for job in due:
            if not job.state.running and _has_fired(job, now):
                _replan(job, settings, now)
            else:
                firing = job.state.running or _order(job, now)
                firing.starts += 1
                claimed.append(job)
            store.put(job)
        if len(claimed) < len(due):  # There is room for those behind them.
            return claimed, now
        return claimed, store.next_wake(now) if horizon else None

    async def _fire(self, job: Job) -> None:
        firing = job.state.running
        assert firing
        log.info("job %s (%s) runs", job.id, job.name)
        try:
            record = await self._perform(job, firing)
        except Exception:
            log.exception("job %s failed", job.id)
            error = "internal error; see `clawherd logs`"
            record = RunRecord(job_id=job.id, run_id=firing.run_id, run_at_ms=self._now(), status="error", error=error)
        if record and record.error:
            log.warning("job %s (%s): %s", job.id, job.name, record.error)
        await self._persist(lambda store: self._close(store, job, record))
        self.active.remove(job.id)
        self.look_again()

    def _close(self, store: Store, fired: Job, record: RunRecord | None) -> None:
        """The job may have been changed or removed while it ran."""
        settings, now = self._settings(), self._now()
        if record:
            store.record(record, settings.config.cron.run_log.keep_lines)
        if not (job := store.get(fired.id)) or not (firing := job.state.running):
            return
        if record is None:
            firing.starts = max(firing.starts - 1, 1)  # An orderly stop is no crash.
            store.put(job)
            return
        state = job.state
        state.running, state.last_run_at_ms = None, record.run_at_ms
        state.last_run_status, state.last_error = record.status, record.error
        state.consecutive_errors = {"ok": 0, "error": state.consecutive_errors + 1}.get(
            record.status, state.consecutive_errors
        )
        is_over = isinstance(job.schedule, At) and job.schedule == fired.schedule and not firing.manual
        job.enabled = job.enabled and not is_over
        if not firing.manual:
            pause = _PAUSES_MS[min(state.consecutive_errors, len(_PAUSES_MS)) - 1] if record.status == "error" else 0
            _replan(job, settings, max(now + pause, firing.due_at_ms))
        if is_over and (job.from_hook or (job.delete_after_run and record.status == "ok")):
            store.remove(job.id)
        else:
            store.put(job)


def _order(job: Job, now_ms: int) -> Firing:
    job.state.fired_at_ms = now_ms
    return order_run(job.state, job.state.next_run_at_ms or now_ms)


def _has_fired(job: Job, now_ms: int) -> bool:
    """Whether it looks due only because it was planned while the clock was far behind, as after a power cut."""
    fired = job.state.fired_at_ms
    if fired is None or not job.state.planned_at_ms < fired <= now_ms:
        return False
    try:
        return (next_time(job.schedule, fired) or math.inf) > now_ms
    except UserError:
        return False


def _replan(job: Job, settings: Settings, after_ms: int) -> None:
    try:
        plan(job, settings, after_ms)
    except UserError as error:  # Its time zone has gone from the system.
        job.enabled, job.state.last_error = False, str(error)
        plan(job, settings, after_ms)
