"""Moves the times in recorded data, so that it is as fresh on any day as when it was recorded."""

import re
import time
from datetime import UTC, date, datetime, timedelta

DAY = 86_400
_NUMBER = re.compile(rb"(?<![\w-])\d{10}(?=(?:\d{3})?(?![\w-]))")  # seconds, or the seconds of milliseconds
_ISO = re.compile(rb"\d{4}-[01]\d-[0-3]\d(?:T\d\d:\d\d:\d\d)?")
_PACKED = re.compile(rb"(?<=\xcf)\x00\x00[\x01-\x03].{5}", re.DOTALL)  # milliseconds in MessagePack


class Shift:
    """From `recorded_at` to now. A value counts as a time if it lies from a day before that to 60 days after."""

    def __init__(self, recorded_at):
        self._span = range(recorded_at - DAY, recorded_at + 60 * DAY)
        self._seconds = int(time.time()) - recorded_at
        self._days = (recorded_at + self._seconds) // DAY - recorded_at // DAY

    def __call__(self, value):
        """Takes what a file or a database's cell holds. Its type and length stay."""
        if isinstance(value, str):
            return self(value.encode()).decode()
        if isinstance(value, bytes):
            value = _NUMBER.sub(lambda found: b"%d" % self(int(found[0])), value)
            value = _ISO.sub(lambda found: self._iso(found[0].decode()).encode(), value)
            return _PACKED.sub(lambda found: self(int.from_bytes(found[0])).to_bytes(8), value)
        for per_second in (1, 1000):
            if value and int(value // per_second) in self._span:
                return value + self._seconds * per_second
        return value

    def _iso(self, text):
        moment = datetime.fromisoformat(text)
        if int(moment.replace(tzinfo=UTC).timestamp()) not in self._span:
            return text
        if "T" in text:
            return (moment + timedelta(seconds=self._seconds)).isoformat()
        return (date.fromisoformat(text) + timedelta(self._days)).isoformat()
