"""Only passing errors are tried again, and what was not stored is never acknowledged."""

import sqlite3

import pytest
import trio

from supervisor.base.tasks import Tasks
from supervisor.channels.mailbox.database import Database, MailboxError
from supervisor.channels.mailbox.inbox import Inbox
from supervisor.channels.mailbox.outbox import Outbox
from supervisor.channels.mailbox.records import OutboundMessage
from tests.channels.test_mailbox import AccountConnection
from tests.stores.test_pages import CHAT, inbound


@pytest.fixture
async def database(tmp_path, nursery, monkeypatch):
    async def at_once(function, *args, **_):  # The clock would skip ahead while a thread works.
        await trio.lowlevel.checkpoint()
        return function(*args)

    monkeypatch.setattr(trio.to_thread, "run_sync", at_once)
    return Database(tmp_path / "mailbox", nursery)


async def test_a_lasting_error_refuses_messages_until_it_is_over(database, nursery):
    inbox, outbox = Inbox(database), Outbox(database, lambda _: connection, Tasks(nursery))
    connection = AccountConnection()
    inbox.add(inbound("answered"))
    await inbox.confirm("id answered")
    database._writer.execute("PRAGMA query_only = ON")
    inbox.add(inbound("refused"))
    with pytest.raises(MailboxError, match="readonly"):
        await inbox.confirm("id refused")
    with pytest.raises(MailboxError):
        await outbox.store(OutboundMessage(CHAT, "refused"))
    inbox.finish(inbound("answered"))
    await outbox.post(OutboundMessage(CHAT, "the answer")).ended.wait()
    assert (connection.texts, inbox.knows("id refused")) == (["the answer"], False)

    database._writer.execute("PRAGMA query_only = OFF")
    inbox.add(inbound("refused"))
    await inbox.confirm("id refused")
    await database.synced()
    assert (database.fault, list(Inbox(database).unfinished)) == (None, ["id refused"])


async def test_a_bad_change_takes_no_other_with_it(database):
    inbox = Inbox(database)

    async def bad():
        inbox.add(inbound("bad"))
        database.write("INSERT INTO outbox VALUES (NULL, NULL, NULL)")
        with pytest.raises(MailboxError):
            await inbox.confirm("id bad")

    async def good():
        inbox.add(inbound("good"))
        await inbox.confirm("id good")

    async with trio.open_nursery() as nursery:
        nursery.start_soon(bad)
        nursery.start_soon(good)
    assert list(Inbox(database).unfinished) == ["id good"]


@pytest.mark.parametrize(("locked_seconds", "stored"), [(10, True), (100, False)])
async def test_a_lock_is_waited_for_but_not_for_ever(database, tmp_path, autojump_clock, locked_seconds, stored):
    database._writer.execute("PRAGMA busy_timeout = 0")
    (other := sqlite3.connect(tmp_path / "mailbox")).execute("BEGIN IMMEDIATE")
    (inbox := Inbox(database)).add(inbound(1))
    await trio.sleep(locked_seconds)
    other.close()
    await database.synced()
    assert inbox.knows("id 1") == stored


async def test_a_removed_file_is_written_again(database, tmp_path, nursery):
    (inbox := Inbox(database)).add(inbound(1))
    await inbox.confirm("id 1")
    (tmp_path / "mailbox").unlink()
    inbox.add(inbound(2))
    await inbox.confirm("id 2")
    await database.synced()
    assert list(Inbox(Database(tmp_path / "mailbox", nursery)).unfinished) == ["id 1", "id 2"]
