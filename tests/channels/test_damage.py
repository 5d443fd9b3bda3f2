"""Damaged stores in a real gateway: it goes on, and the owner is told once."""

import signal
import sqlite3
from contextlib import closing

from tests.support.damage import root_pages, zero_page
from tests.support.gateway import eventually


def notices(chats, chat="alice"):
    return sorted(text.split()[1] for text in chats.texts(chat) if "was damaged" in text)


def test_damage_at_the_start_and_while_running(telegram, home):
    gateway, own = telegram.gateway, home.paths.own
    telegram.start(commands={"ownerAllowFrom": [f"telegram:{telegram.network.id_of('alice')}"]})
    telegram.ask("hello", "first")
    home.cli("cron", "add", "--name", "tea", "--every", "1h", "--message", "Tea!")
    gateway.stop()
    for name, tree in (("mailbox", "inbox"), ("cron", "by_wake"), ("usage", "usage")):
        zero_page(path := own / f"{name}.sqlite", root_pages(path)[tree])
    (own / "preferences.json").write_bytes(bytes(100))

    gateway.start()
    telegram.ask("again", "second")
    damaged = ["cron.sqlite", "mailbox.sqlite", "preferences.json", "usage.sqlite"]
    eventually(lambda: notices(telegram) == damaged, "the notices")
    assert [warning.split()[0] for warning in gateway.status()["warnings"]] == damaged
    assert "tea" in home.cli("cron", "list").stdout

    telegram.wait_for_rest()
    zero_page(path := own / "mailbox.sqlite", root_pages(path)["sqlite_autoindex_inbox_1"])
    telegram.ask("once more", "third")
    eventually(lambda: len(notices(telegram)) == 5, "one more notice")
    telegram.wait_for_rest()
    gateway.stop()

    gateway.start()
    telegram.ask("and now?", "fourth")
    assert (len(notices(telegram)), notices(telegram, "bob")) == (5, [])
    for kept in own.glob("*.damaged.*"):
        kept.unlink()
    assert gateway.status()["warnings"] == []


def test_the_network_keeps_a_message_that_cannot_be_stored(telegram, home):
    telegram.start().ask("hello", "first")
    telegram.wait_for_rest()
    with closing(sqlite3.connect(home.paths.own / "mailbox.sqlite", isolation_level=None)) as other:
        other.execute("CREATE TRIGGER no BEFORE INSERT ON inbox BEGIN SELECT RAISE(ABORT, 'out of order'); END")
        telegram.model.script("second")
        telegram.say("alice", "again")
        eventually(lambda: "out of order" in str(telegram.gateway.status()["warnings"]), "the warning")
        telegram.gateway.stop(signal.SIGKILL)
        other.execute("DROP TRIGGER no")
    assert telegram.texts() == ["first"]
    telegram.gateway.start()
    telegram.wait_for("second")
