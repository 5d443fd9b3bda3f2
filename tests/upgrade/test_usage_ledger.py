"""The usage ledger that 0.1.0 wrote gains its table of people and groups, and loses nothing."""

import sqlite3
from contextlib import closing
from pathlib import Path

from supervisor.base.database import find_damage
from supervisor.config.models.ledger import USAGE_FILE, Ledger, Totals, UsageKey, usage_schema

RELEASED = Path(__file__).parents[1] / "data/clawherd-0.1.0/state-dir/clawherd/usage.sql"


def test_version_1_is_upgraded_in_place(home):
    home.paths.own.mkdir(parents=True)
    with closing(sqlite3.connect(path := home.paths.own / USAGE_FILE)) as old:
        old.executescript(RELEASED.read_text())
        rows = old.execute("SELECT * FROM usage").fetchall()
    assert rows and not find_damage(path, usage_schema())

    ledger = Ledger(home.paths)
    assert ledger.totals("holder") == {}
    with closing(sqlite3.connect(path)) as new:
        assert new.execute("PRAGMA user_version").fetchone() == (2,)
        assert new.execute("SELECT * FROM usage").fetchall() == rows
    used = Totals(calls=1, unpriced_calls=1)
    ledger.add({UsageKey("2020-01-01", "main", "agent:main:main", "acme/swift-1", "owner"): used})
    assert ledger.totals("holder") == {"owner": used}
    assert not find_damage(path, usage_schema())
