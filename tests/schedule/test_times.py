from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from supervisor.base.errors import UserError
from supervisor.features.schedule.jobs import Cron, Every
from supervisor.features.schedule.times import next_time, parse_time, show_time


def ms(time):
    return round(datetime.fromisoformat(time).timestamp() * 1000)


def following(expr, start, count, tz="Europe/Berlin"):
    at, found = ms(start), []
    for _ in range(count):
        found.append(show_time(at := next_time(Cron(expr, tz), at), tz)[5:])
    return found


@pytest.mark.parametrize("expr", ["30 2 * * *", "0 30 2 * * *"])
def test_a_time_that_clocks_skip_or_repeat_runs_once(expr):
    assert following(expr, "2027-03-27T12:00Z", 2) == ["03-28T03:00:00+02:00", "03-29T02:30:00+02:00"]
    assert following(expr, "2027-10-30T12:00Z", 2) == ["10-31T02:30:00+02:00", "11-01T02:30:00+01:00"]
    assert following(expr, "2027-10-31T02:10+01:00", 1) == ["11-01T02:30:00+01:00"]


def test_an_hourly_job_runs_in_both_of_a_repeated_hour():
    assert following("0 * * * *", "2027-10-31T01:30+02:00", 2) == ["10-31T02:00:00+02:00", "10-31T02:00:00+01:00"]


@pytest.mark.parametrize(
    ("expr", "days"),
    [
        ("0 9 15 * 1", ["01-04", "01-11", "01-15"]),
        ("0 9 15 * +1", ["02-15", "03-15", "11-15"]),
        ("0 9 */10 * mon", ["01-04", "01-11", "01-18"]),
        ("0 9 L * ?", ["01-31", "02-28", "03-31"]),
        ("@weekly", ["01-03", "01-10", "01-17"]),
    ],
)
def test_days(expr, days):
    assert [time[:5] for time in following(expr, "2027-01-02T00:00Z", 3)] == days


@pytest.mark.parametrize("expr", ["", "* *", "61 * * * *", "0 0 31 2 *", "every day", "* * * * * * *"])
def test_a_bad_expression_is_refused(expr):
    with pytest.raises(UserError, match="not a cron expression"):
        next_time(Cron(expr), ms("2027-01-01T00:00Z"))


@given(
    st.sampled_from(["*/7 * * * *", "30 2 * * *", "15,45 0 0 * * 0", "0 0 29 2 *"]),
    st.sampled_from(["Europe/Berlin", "America/Santiago", "Australia/Lord_Howe", "UTC"]),
    st.integers(ms("2027-01-01T00:00Z"), ms("2029-01-01T00:00Z")),
)
def test_the_next_time_is_later_and_none_is_skipped(expr, tz, after):
    due = next_time(Cron(expr, tz), after)
    assert due > after
    assert next_time(Cron(expr, tz), due - 1) == due == next_time(Cron(expr, tz), (after + due) // 2)


def test_an_interval_keeps_to_its_anchor():
    assert [next_time(Every(1000, 5000), after) for after in (0, 5000, 7999)] == [5000, 6000, 8000]


def test_typed_times():
    now = ms("2027-07-01T10:00Z")
    for typed in ("20m", "+20m", "12:20", "2027-07-01 12:20", "2027-07-01t10:20:00z", str(now + 1_200_000)):
        assert parse_time(typed, "Europe/Berlin", now) == "2027-07-01T12:20:00+02:00"
    assert parse_time("9:05", "Europe/Berlin", ms("2027-10-30T10:00Z")) == "2027-10-31T09:05:00+01:00"
    for typed in ("tomorrow", "25:00", "", "999999999999d", "20"):
        with pytest.raises(UserError, match="not a time"):
            parse_time(typed, None, now)
    with pytest.raises(UserError, match='did you mean "Europe/Berlin"'):
        parse_time("20m", "Europe/Berln", now)
