"""What `add` accepts, a patch accepts too, and no patch succeeds by being misunderstood."""

import itertools

import msgspec
import pytest

from supervisor.base.errors import UserError
from supervisor.features.schedule.editing import changed_job, new_job

NOW = 1_800_000_000_000
LATER = NOW + 86_400_000
OLD = [{"at": "1h"}, {"everyMs": 60_000}, {"expr": "0 7 * * *"}]
NEW = [
    {"at": "2d"},
    {"atMs": LATER},
    {"kind": "at", "atMs": str(LATER), "at": ""},
    {"everyMs": 7_200_000},
    {"everyMs": 7_200_000, "atMs": LATER},
    {"expr": "0 9 * * *"},
    {"cron": "0 9 * * *"},
    {"kind": "cron", "cron": "0 9 * * *", "expr": None, "tz": "Asia/Tokyo", "staggerMs": 5},
]


@pytest.fixture
def settings(settings_for):
    return settings_for()


def job_with(settings, schedule):
    return new_job({"schedule": schedule, "payload": {"text": "bins"}}, settings, NOW)


def test_a_patch_gives_the_schedule_that_adding_would(settings):
    for old, new in itertools.product(OLD, NEW):
        changed, added = changed_job(job_with(settings, old), {"schedule": new}, settings, NOW), job_with(settings, new)
        assert (changed.schedule, changed.state.next_run_at_ms) == (added.schedule, added.state.next_run_at_ms)
    assert job_with(settings, {"everyMs": 7_200_000, "atMs": LATER}).state.next_run_at_ms == LATER


def test_words_and_delivery_are_found_where_models_and_older_jobs_put_them(settings):
    job = job_with(settings, OLD[0])
    changed = changed_job(job, {"text": "glass", "payload": {"to": "7", "provider": "telegram"}}, settings, NOW)
    assert (changed.payload.text, changed.delivery.to, changed.delivery.channel) == ("glass", "7", "telegram")
    assert changed_job(job, {"payload": {"deliver": False}}, settings, NOW).delivery.mode == "none"
    assert changed_job(job, msgspec.to_builtins(job) | {"name": "new"}, settings, NOW).name == "new"


@pytest.mark.parametrize(
    ("patch", "cause"),
    [
        ({"name": "bins", "time": "08:00"}, "`time` is not known"),
        ({"payload": {"prompt": "glass"}}, "`prompt` is not known"),
        ({"delivery": {"target": "7"}}, "`target` is not known"),
        ({"schedule": {"every": "2h"}}, "`every` is not known"),
        ({"schedule": {"tz": "Asia/Tokyo"}}, "`tz` alone"),
        ({"schedule": {"kind": "at", "expr": "0 9 * * *"}}, "`expr` alone"),
        ({"schedule": {"staggerMs": 5}, "payload": {}}, "nothing to change"),
    ],
)
def test_a_patch_that_would_have_no_effect_is_refused(settings, patch, cause):
    with pytest.raises(UserError, match=cause):
        changed_job(job_with(settings, OLD[0]), patch, settings, NOW)
