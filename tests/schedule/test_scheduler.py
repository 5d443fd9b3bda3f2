"""The scheduler and its store on a mock clock. A run only notes its time."""

from contextlib import asynccontextmanager

import pytest
import trio

from supervisor.features.schedule import scheduler as module
from supervisor.features.schedule.editing import new_job
from supervisor.features.schedule.jobs import RunRecord
from supervisor.features.schedule.scheduler import Scheduler
from supervisor.features.schedule.store import open_store
from supervisor.features.schedule.times import show_time

NIGHTLY = {"expr": "0 22 * * *", "tz": "Europe/Berlin"}


class Bench:
    def __init__(self, settings, wall):
        self.settings, self.wall = settings, wall
        self.times, self.run_ids = [], []
        self.status, self.seconds = "ok", 1
        self.is_on_hold = False

    def add(self, schedule, count=1, **fields):
        with open_store(self.settings) as store:
            for _ in range(count):
                store.add(
                    new_job({"schedule": schedule, "payload": {"text": "x"}, **fields}, self.settings, self.wall())
                )

    def jobs(self):
        with open_store(self.settings) as store:
            return store.all()

    @asynccontextmanager
    async def up(self):
        """It ends as a killed gateway does."""
        async with trio.open_nursery() as nursery:
            nursery.start_soon(Scheduler(lambda: self.settings, self.wall, self).run)
            await trio.sleep(0.001)
            yield
            nursery.cancel_scope.cancel()

    def hold_check(self):
        return lambda job: self.is_on_hold

    async def perform(self, job, pending):
        self.times.append(show_time(self.wall(), "Europe/Berlin")[5:16])
        self.run_ids.append(pending.run_id)
        await trio.sleep(self.seconds)
        return RunRecord(job_id=job.id, run_id=pending.run_id, run_at_ms=self.wall(), status=self.status)


@pytest.fixture
async def bench(settings_for, wall):
    wall.set("2027-01-10T12:00+01:00")
    return Bench(settings_for(), wall)


async def test_a_job_on_hold_waits_and_then_runs_once(autojump_clock, bench, wall):
    bench.add(NIGHTLY)
    bench.add({"at": "2027-01-10T15:00+01:00"})
    bench.is_on_hold = True
    async with bench.up():
        await wall.until("2027-01-12T08:00:30+01:00")
        assert not bench.times and len(bench.jobs()) == 2
        bench.is_on_hold = False
        await wall.until("2027-01-12T23:00+01:00")
    assert bench.times == ["01-12T08:01", "01-12T08:01", "01-12T22:00"]


async def test_no_repeat_after_a_restart_and_one_catch_up_after_downtime(autojump_clock, bench, wall):
    bench.add(NIGHTLY)
    async with bench.up():
        await wall.until("2027-01-10T22:30+01:00")
    async with bench.up():
        await wall.until("2027-01-11T21:50+01:00")
    await wall.until("2027-01-11T22:30+01:00")
    async with bench.up():
        await wall.until("2027-01-12T08:00+01:00")
    await wall.until("2027-01-19T09:00+01:00")
    async with bench.up():
        await wall.until("2027-01-19T23:00+01:00")
    assert bench.times == ["01-10T22:00", "01-11T22:30", "01-19T09:00", "01-19T22:00"]


async def test_a_clock_set_forward_fires_once_and_one_set_back_repeats_nothing(autojump_clock, bench, wall):
    bench.add(NIGHTLY)
    async with bench.up():
        wall.set("2027-01-13T22:10+01:00")
        await trio.sleep(300)
        wall.set("2027-01-13T21:00+01:00")
        await wall.until("2027-01-14T23:00+01:00")
    assert [time[:9] for time in bench.times] == ["01-13T22:", "01-14T22:"]


async def test_a_clock_that_was_years_ahead_does_not_silence_a_job(autojump_clock, bench, wall):
    bench.add(NIGHTLY)
    async with bench.up():
        wall.set("2037-06-01T12:00+02:00")
        await trio.sleep(300)
        wall.set("2027-01-10T13:00+01:00")
        await wall.until("2027-01-10T23:00+01:00")
    assert bench.times[1:] == ["01-10T22:00"]


async def test_a_boot_with_the_clock_in_the_past_repeats_nothing(autojump_clock, bench, wall):
    bench.add(NIGHTLY)
    async with bench.up():
        await wall.until("2027-01-10T22:30+01:00")
    wall.set("2020-01-01T00:00Z")
    async with bench.up():
        await trio.sleep(30)
        wall.set("2027-01-10T22:35+01:00")
        await wall.until("2027-01-11T23:00+01:00")
    assert bench.times == ["01-10T22:00", "01-11T22:00"]


async def test_a_run_that_was_cut_off_is_taken_up_under_its_own_id(autojump_clock, bench, wall):
    bench.add({"at": "1m"})
    bench.seconds = 600
    async with bench.up():
        await trio.sleep(120)
    async with bench.up():
        await trio.sleep(3600)
    assert len(bench.run_ids) == 2 and len(set(bench.run_ids)) == 1
    assert bench.jobs() == []


async def test_a_slow_job_does_not_overlap_itself_and_a_failing_one_backs_off(autojump_clock, bench):
    bench.add({"everyMs": 60_000})
    bench.seconds = 150
    async with bench.up():
        await trio.sleep(600)
        assert bench.times == ["01-10T12:01", "01-10T12:04", "01-10T12:07", "01-10T12:10"][: len(bench.times)]
        bench.status, bench.seconds = "error", 1
        await trio.sleep(6 * 3600)
    assert 9 <= len(bench.times) <= 15


async def test_a_reminder_that_failed_is_kept_and_not_repeated(autojump_clock, bench):
    bench.add({"at": "1m"})
    bench.status = "error"
    async with bench.up():
        await trio.sleep(7200)
    assert len(bench.times) == 1
    assert [(job.enabled, job.state.last_run_status) for job in bench.jobs()] == [(False, "error")]


async def test_next_heartbeat_waits_for_the_active_hours(autojump_clock, bench, wall, settings_for):
    hours = {"start": "15:00", "end": "18:00", "timezone": "Europe/Berlin"}
    bench.settings = settings_for({"agents": {"defaults": {"heartbeat": {"activeHours": hours}}}})
    bench.add({"at": "1m"}, wakeMode="next-heartbeat")
    async with bench.up():
        await trio.sleep(6 * 3600)
    assert bench.times == ["01-10T15:00"]


async def test_waiting_jobs_are_not_looked_at(autojump_clock, bench, wall, monkeypatch):
    bench.add(NIGHTLY, count=1000)
    async with bench.up():
        monkeypatch.setattr(module, "transact", lambda *_: pytest.fail("the store was opened"))
        await wall.until("2027-01-10T21:59+01:00")


async def test_only_so_many_run_at_once(autojump_clock, bench, wall, settings_for):
    bench.settings, bench.seconds = settings_for({"cron": {"maxConcurrentRuns": 2}}), 60
    bench.add(NIGHTLY, count=5)
    async with bench.up():
        await wall.until("2027-01-10T23:00+01:00")
    assert [time[-2:] for time in bench.times] == ["00", "00", "01", "01", "02"]


async def test_nothing_fires_while_cron_is_off(autojump_clock, bench, wall, settings_for):
    bench.settings = settings_for({"cron": {"enabled": False}})
    bench.add(NIGHTLY)
    async with bench.up():
        await wall.until("2027-01-12T23:00+01:00")
    assert bench.times == []


async def test_a_reminder_survives_a_clock_that_was_ahead(autojump_clock, bench, wall):
    bench.add({"at": "2027-01-12T09:00+01:00"})
    wall.set("2028-02-14T12:00+01:00")
    async with bench.up():
        await trio.sleep(300)
    wall.set("2027-01-10T13:00+01:00")
    async with bench.up():
        wall.set("2027-01-13T09:00+01:00")  # and again while it runs, by less
        await trio.sleep(300)
        wall.set("2027-01-10T14:00+01:00")
        await wall.until("2027-01-14T00:00+01:00")
    assert len(bench.times) == 3 and bench.times[-1] == "01-12T09:00"
    assert bench.jobs() == []


@pytest.mark.parametrize("back", ["2027-01-19T12:00+01:00", "2028-01-19T12:00+01:00"])
async def test_a_server_that_was_off_sends_a_reminder_once(autojump_clock, bench, wall, back):
    bench.add({"at": "1d"})
    for start in (back, "2020-01-01T00:00Z", back.replace("T12", "T13"), back.replace("-01-", "-03-")):
        wall.set(start)
        async with bench.up():
            await trio.sleep(300)
    assert bench.times == ["01-19T12:00"] and bench.jobs() == []


async def test_an_interval_that_began_under_a_wrong_clock_is_not_put_off(autojump_clock, bench, wall):
    wall.set("2028-02-14T12:00+01:00")
    bench.add({"everyMs": 3_600_000})
    wall.set("2027-01-10T12:30+01:00")
    async with bench.up():
        await trio.sleep(3600)
    assert bench.times == ["01-10T13:00"]
