"""A clock that was once far ahead destroys nothing, and puts nothing off for good."""

import asyncio
import time
from datetime import date, timedelta

from agentproc.sessions.settled_time import settled_time
from supervisor.channels.networks._cursors import Cursors
from supervisor.config.models.ledger import Ledger, Totals, UsageKey

DAY = 86_400
START = 20_000 * DAY


def test_retention_follows_a_jump_only_once_it_has_stood_for_a_week(tmp_path):
    def on(*days):
        return [(settled_time(tmp_path, START + day * DAY) - START) / DAY for day in days]

    assert on(-7, 0, 1)[1:] == [0, 1]
    assert on(401, 402, 3, 4) == [1, 1, 3, 4]  # a wrong clock, corrected
    assert on(370, 373, 377, 378) == [4, 4, 377, 378]  # a year off


def test_missed_messages_are_still_fetched(tmp_path):
    async def live():
        cursors = Cursors(tmp_path)
        await cursors.advance("chat", sent := time.time() - DAY)
        await cursors.caught_up(time.time() + 400 * DAY)
        assert Cursors(tmp_path).after("chat") == sent

    asyncio.run(live())


def test_usage_in_the_future_is_not_todays(home):
    home.paths.own.mkdir(parents=True, exist_ok=True)
    ledger, today = Ledger(home.paths), date.today()
    ledger.add({UsageKey(str(today + timedelta(days)), "main", "s", "m"): Totals(calls=1) for days in (0, 400)})
    assert ledger.totals("agent", since=today)["main"].calls == 1
    assert ledger.totals("agent")["main"].calls == 2
