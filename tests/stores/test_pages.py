"""Every page of every SQLite store is zeroed in turn. At most the rows on that page may be lost."""

import shutil
import sqlite3
from contextlib import closing
from random import Random

import msgspec
import pytest
import trio

from agentproc.memory.service import answer
from agentproc.protocol.memory import Notebook, SearchMemory
from agentproc.protocol.turns import UserInput
from agentproc.shared.sqlite import Schema
from supervisor.base.chat_events import Address
from supervisor.base.database import find_damage, open_database, repair, repair_foreign
from supervisor.base.envelope import OPERATOR
from supervisor.base.tasks import Tasks
from supervisor.channels.mailbox import schema as mailbox
from supervisor.channels.mailbox.database import Database
from supervisor.channels.mailbox.inbox import Inbox
from supervisor.channels.mailbox.outbox import Outbox
from supervisor.channels.mailbox.records import Destination, InboundMessage, OutboundMessage
from supervisor.config.loading.loader import inspect_settings
from supervisor.config.models.ledger import Ledger, Totals, UsageKey, usage_schema
from supervisor.features.schedule import store as cron
from supervisor.features.schedule.jobs import RunRecord
from tests.support.damage import page_numbers, root_pages, zero_page

CHAT = Destination("net", "default", Address("chat"))


def rows_of(path):
    with closing(sqlite3.connect(path)) as database:
        tables = [name for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
        return {(table, row) for table in tables for row in database.execute(f"SELECT * FROM {table}")}


def rows_at_stake(path):
    """By page number: how many of a table's rows have a part on it."""
    query = """SELECT pageno, pagetype, ncell, sql LIKE '%WITHOUT ROWID' FROM dbstat
        JOIN sqlite_master USING (name) WHERE type = 'table'"""
    with closing(sqlite3.connect(path)) as database:
        pages = database.execute(query).fetchall()
    return {
        page: 1 if kind == "overflow" else cells if kind == "leaf" or rows_are_keys else 0
        for page, kind, cells, rows_are_keys in pages
    }


def each_page_zeroed(path):
    """Yields each page's number, and afterwards checks what the caller's use of the file has left of it."""
    root_pages(path)
    intact, rows, at_stake = path.read_bytes(), rows_of(path), rows_at_stake(path)
    numbers = page_numbers(path)
    assert len(numbers) > 10
    for number in numbers:
        for file in path.parent.glob(f"{path.name}*"):
            file.unlink()
        path.write_bytes(intact)
        zero_page(path, number)
        damaged = path.read_bytes()
        yield number
        left = rows_of(path)
        assert len(rows - left) <= at_stake.get(number, 0), f"page {number}"
        assert len(left) <= len(rows), f"page {number}"
        assert [kept.read_bytes() for kept in path.parent.glob("*.damaged.*Z")] in ([], [damaged])


class Offline:
    async def connected(self):
        await trio.sleep_forever()


def inbound(number, text="hello"):
    return InboundMessage("main", "key", UserInput(f"id {number}", text, 0), OPERATOR, CHAT)


async def fill_mailbox(path):
    async with trio.open_nursery() as nursery:
        inbox = Inbox(database := Database(path, nursery))
        outbox = Outbox(database, lambda _: Offline(), Tasks(nursery))
        for number in range(24):
            text = f"{number} " * (4000 if number == 7 else 100)
            inbox.add(inbound(number, text))
            inbox.set_route(f"session {number}", CHAT)
            inbox.add_history(CHAT, text[:300], limit=50)
            outbox.post(OutboundMessage(CHAT, text))
        await database.synced()
        nursery.cancel_scope.cancel()
    database.close()
    return dict(inbox.unfinished), [each.outbound.text for each in outbox.waiting(CHAT.account)]


async def test_the_mailbox_at_the_start(tmp_path):
    unfinished, texts = await fill_mailbox(path := tmp_path / "mailbox.sqlite")
    for _ in each_page_zeroed(path):
        Database(path, None).close()
        assert find_damage(path, mailbox.SCHEMA) is None
        shutil.copy(path, used := tmp_path / "used")
        async with trio.open_nursery() as nursery:
            inbox = Inbox(database := Database(used, nursery))
            waiting = Outbox(database, lambda _: Offline(), Tasks(nursery)).waiting(CHAT.account)
            assert inbox.unfinished.items() <= unfinished.items()
            assert {each.outbound.text for each in waiting if not each.outbound.is_notice} <= {*texts, ""}
            inbox.add(inbound("new"))
            await inbox.confirm("id new")
            nursery.cancel_scope.cancel()
        database.close()


async def test_the_mailbox_while_it_runs_loses_no_waiting_message(tmp_path):
    unfinished, texts = await fill_mailbox(intact := tmp_path / "intact")
    repairs = 0
    for number in page_numbers(intact):
        (path := tmp_path / str(number) / "mailbox.sqlite").parent.mkdir()
        shutil.copy(intact, path)
        async with trio.open_nursery() as nursery:
            inbox = Inbox(database := Database(path, nursery))
            Outbox(database, lambda _: Offline(), Tasks(nursery))
            zero_page(path, number)
            for connection in (database._reader, database._writer):
                connection.execute("PRAGMA shrink_memory")
            inbox.add(inbound("new"))
            await inbox.confirm("id new")
            for table in mailbox.SCHEMA.row_checks:
                database.read(f"SELECT * FROM {table}")
            await database.synced()
            nursery.cancel_scope.cancel()
        database.close()
        if list(path.parent.glob("*.damaged.*Z")):  # Otherwise nothing above needed that page.
            repairs += 1
            async with trio.open_nursery() as nursery:
                database = Database(path, nursery)
                assert Inbox(database).unfinished == unfinished | {"id new": inbound("new")}
                waiting = Outbox(database, lambda _: Offline(), Tasks(nursery)).waiting(CHAT.account)
                assert [each.outbound.text for each in waiting] == texts
                nursery.cancel_scope.cancel()
            database.close()
    assert repairs > len(page_numbers(intact)) / 2


async def test_what_is_only_in_the_log_survives_the_loss_of_the_first_page(tmp_path, nursery):
    inbox = Inbox(Database(tmp_path / "running", nursery))
    inbox.add(inbound(1))
    await inbox.confirm("id 1")
    for suffix in ("", "-wal"):  # as a power cut leaves them
        shutil.copy(tmp_path / f"running{suffix}", tmp_path / f"left{suffix}")
    zero_page(tmp_path / "left", 1)
    assert list(Inbox(Database(tmp_path / "left", nursery)).unfinished) == ["id 1"]


async def test_a_row_that_does_not_decode_costs_only_itself(tmp_path, nursery):
    inbox = Inbox(database := Database(path := tmp_path / "mailbox.sqlite", nursery))
    for name in "ab":
        inbox.add(inbound(name))
        inbox.set_route(name, CHAT)
    database.write("UPDATE routes SET destination = x'c1' WHERE session_key = 'a'")
    await database.synced()
    assert (inbox.route("a"), inbox.route("b")) == (None, CHAT)
    database.write("UPDATE inbox SET letter = x'c1' WHERE id = 'id a'")
    await database.synced()
    database.close()
    assert list(Inbox(Database(path, nursery)).unfinished) == ["id b"]
    assert len(list(tmp_path.glob("*.damaged.*Z"))) == 2


def test_jobs(home):
    home.write_config({})
    home.cli("cron", "add", "--name", "tea", "--every", "1h", "--message", "Tea! " * 60)
    settings = inspect_settings(home.paths, home.env)
    with cron.open_store(settings) as store:
        (job,) = store.all()
        for number in range(60):
            store.put(msgspec.structs.replace(job, id=f"job-{number}", description="n" * (9000 if number == 7 else 9)))
            store.record(RunRecord(job_id=job.id, run_id=str(number), run_at_ms=number, status="ok"), keep=100)
        for number in range(30, 60):  # Their pages go free, and they must not come back.
            store.remove(f"job-{number}")
    for _ in each_page_zeroed(path := home.paths.own / "cron.sqlite"):
        jobs, _runs = cron.transact(settings, lambda store: (store.all(), store.runs(job.id, 100)))
        assert {each.id for each in jobs} <= {job.id, *(f"job-{number}" for number in range(30))}
        repair(path, cron.SCHEMA)  # for a page that those queries do not need


def test_usage(home):
    ledger, used = Ledger(home.paths), Totals(calls=1, input=300, cost=0.25)
    ledger.add({UsageKey("2020-01-01", "main", f"session {number} " * 5, "acme/1"): used for number in range(200)})
    for _ in each_page_zeroed(path := home.paths.own / "usage.sqlite"):
        assert set(ledger.totals("session").values()) == {used}
        repair(path, usage_schema())


def test_the_memory_index_is_built_again(tmp_path):
    (notes := tmp_path / "workspace" / "memory").mkdir(parents=True)
    for number in range(20):
        (notes / f"{number}.md").write_text(f"Hive {number} has bees. " * 20)
    request = SearchMemory(Notebook(str(notes.parent), index_folder=str(tmp_path / "index")), "bees", 30)
    expected, path = answer(request), tmp_path / "index" / "memory.sqlite"
    intact = path.read_bytes()
    for number in page_numbers(path):
        path.write_bytes(intact)
        zero_page(path, number)
        assert answer(request) == expected, f"page {number}"


def test_a_librarys_file_is_rebuilt_by_its_own_schema(tmp_path):
    with closing(sqlite3.connect(path := tmp_path / "keys.db")) as database, database:
        database.execute("CREATE TABLE keys (id INTEGER NOT NULL PRIMARY KEY, name VARCHAR(255), seen DATETIME)")
        database.execute("CREATE INDEX by_name ON keys (name)")
        database.executemany("INSERT INTO keys VALUES (NULL, ?, 'then')", [[f"key {n}"] for n in range(500)])
    rows = rows_of(path)
    for tree in ("keys", "by_name"):
        zero_page(path, root_pages(path)[tree])
        repair_foreign(path)
        assert (rows_of(path), find_damage(path)) == (rows, None)
    zero_page(path, 1)
    repair_foreign(path)
    assert (path.exists(), len(list(tmp_path.glob("keys.db.damaged.*")))) == (False, 3)


@pytest.mark.parametrize("seed", range(3))
def test_values_of_every_type_and_size_are_salvaged_exactly(tmp_path, seed):
    chance = Random(seed)
    tables = (
        "CREATE TABLE a (seq INTEGER PRIMARY KEY, n INTEGER, r REAL, t TEXT, b BLOB)",
        "CREATE TABLE b (key TEXT PRIMARY KEY, n INTEGER) WITHOUT ROWID",
    )
    with closing(open_database(path := tmp_path / "any.sqlite", schema := Schema(1, tables))) as database, database:
        for bits in range(64):
            number, text = chance.choice([1, -1]) * chance.getrandbits(bits), "é" * chance.randrange(3000)
            blob = chance.choice([None, chance.randbytes(chance.randrange(9000))])
            database.execute("INSERT INTO a VALUES (?, ?, ?, ?, ?)", [2**bits - 1, number, number / 4, text, blob])
            database.execute("INSERT INTO b VALUES (?, ?)", [f"{bits}{text}", number])
    rows = rows_of(path)
    zero_page(path, 1)
    assert repair(path, schema)
    assert rows_of(path) == rows

    content = bytearray(path.read_bytes())
    for _ in range(300):
        content[chance.randrange(100, len(content))] = chance.randrange(256)
    path.write_bytes(content[: -chance.randrange(1, 9000)])
    assert repair(path, schema)
    assert find_damage(path, schema) is None
