"""When a schedule next comes due. Times are epoch milliseconds."""

import os
import re
from datetime import UTC, datetime, timedelta, tzinfo
from zoneinfo import ZoneInfo, available_timezones

from cronsim import CronSim, CronSimError

from supervisor.base.durations import parse_duration
from supervisor.base.errors import UserError
from supervisor.config.problems import suggestion
from supervisor.features.schedule.jobs import At, Cron, Every, Schedule

_MINUTE_MS = 60_000
_NICKNAMES = {
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
    "@monthly": "0 0 1 * *",
    "@weekly": "0 0 * * 0",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@hourly": "0 * * * *",
}


def zone(name: str | None) -> tzinfo:
    """The named time zone, or the host's."""
    try:
        if chosen := name or os.environ.get("TZ", "").lstrip(":"):
            return ZoneInfo(chosen)
        with open("/etc/localtime", "rb") as file:
            return ZoneInfo.from_file(file)
    except (LookupError, ValueError, OSError):
        if not name:
            return datetime.now().astimezone().tzinfo or UTC
        hint = suggestion(name, available_timezones())
        raise UserError(f"{name[:80]!r} is not a time zone such as Europe/Berlin{hint}") from None


def show_time(at_ms: int, zone_name: str | None) -> str:
    return datetime.fromtimestamp(at_ms / 1000, zone(zone_name)).isoformat(timespec="seconds")


def parse_time(typed: str, zone_name: str | None, now_ms: int) -> str:
    """An ISO time, the next `18:00`, epoch milliseconds or a duration from now, as an ISO time with its offset."""
    typed, where = typed.strip(), zone(zone_name)
    try:
        if typed.isdecimal() and len(typed) == 13:
            moment = datetime.fromtimestamp(int(typed) / 1000, where)
        elif not typed.isdecimal() and (seconds := parse_duration(typed.removeprefix("+"))) is not None:
            moment = datetime.fromtimestamp(now_ms // 1000 + seconds, where)
        elif clock := re.fullmatch(r"(\d\d?):(\d\d)", typed):
            now = datetime.fromtimestamp(now_ms // 1000, where)
            moment = now.replace(hour=int(clock[1]), minute=int(clock[2]), second=0)
            moment += timedelta(days=moment <= now)
        else:
            moment = datetime.fromisoformat(typed.upper())
        return moment.replace(tzinfo=moment.tzinfo or where).astimezone(UTC).astimezone(where).isoformat()
    except (ValueError, OverflowError, OSError):
        raise UserError(f"{typed[:80]!r} is not a time such as 2030-01-31T08:00 or a duration such as 20m") from None


def next_time(schedule: Schedule, after_ms: int) -> int | None:
    """The first that is later than `after_ms`. The one time of an `at` is given even if it has passed."""
    match schedule:
        case At():
            return round(datetime.fromisoformat(schedule.at).timestamp() * 1000)
        case Every():
            steps = max((after_ms - schedule.anchor_ms) // schedule.every_ms + 1, 0)
            return schedule.anchor_ms + steps * schedule.every_ms
    try:
        return _next_match(schedule, after_ms)
    except CronSimError as error:
        shape = "minute hour day month weekday, as in `0 7 * * 1-5`"
        raise UserError(f"{schedule.expr[:80]!r} is not a cron expression ({error}); write {shape}") from None


def _next_match(schedule: Cron, after_ms: int) -> int | None:
    """cronsim looks for minutes only: given a field for seconds, it would repeat or skip a run when clocks change."""
    written = _NICKNAMES.get(schedule.expr.strip().lower(), schedule.expr).replace("?", "*")
    fields = written.replace(" +", " ").split()
    start = datetime.fromtimestamp((after_ms - _MINUTE_MS) / 1000, zone(schedule.tz))
    seconds = sorted(CronSim(" ".join(fields), start).seconds)
    minutes = CronSim(" ".join(fields[-5:]), start)
    # As in OpenClaw: a day and a weekday are alternatives, even `*/2`, unless `+` stands before the weekday.
    minutes.day_and = "*" in (fields[-3], fields[-1]) or written.split()[-1].startswith("+")
    times = (round(minute.timestamp() + second) * 1000 for minute in minutes for second in seconds)
    return next((time for time in times if time > after_ms), None)
