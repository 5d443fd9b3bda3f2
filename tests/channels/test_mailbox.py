"""The mailbox by itself, on a clock that skips its pauses."""

import sqlite3
import time
from contextlib import closing

import pytest
import trio

from agentproc.protocol.turns import UserInput
from supervisor.base.chat_events import Address
from supervisor.base.envelope import OPERATOR
from supervisor.base.errors import UserError
from supervisor.base.tasks import Tasks
from supervisor.channels.errors import OutcomeUnknown, Rejected, TryLater
from supervisor.channels.mailbox import inbox
from supervisor.channels.mailbox.database import Database
from supervisor.channels.mailbox.outbox import Outbox
from supervisor.channels.mailbox.records import Destination, InboundMessage, OutboundMessage
from supervisor.channels.requests import Delete, Sent
from supervisor.config.accounts.network import Network

HERE, THERE = (Destination("net", "default", Address(chat)) for chat in ("here", "there"))


class AccountConnection:
    """Splits text at `|`, and fails as `faults` says, by the text of the part."""

    is_connected = True

    def __init__(self, **faults):
        self.network = Network()
        self.network.abilities = {"delete"}
        self.faults = faults
        self.attempts = []
        self.deleted = []
        self.kept = {}
        self.texts_got = 0

    async def connected(self):
        if not self.is_connected:
            await trio.sleep_forever()

    async def call(self, request):
        if isinstance(request, Delete):
            return self.deleted.append(request.message.id)
        if request.markdown is not None:
            self.kept[request.posting.key] = request.markdown.split("|")
            self.texts_got += 1
        if not (parts := self.kept.get(request.posting.key)):
            return Sent(None, more=True)
        text = parts[request.part]
        self.attempts.append((trio.current_time(), text + "?" * request.maybe_repeat))
        if self.faults.get(text):
            raise self.faults[text].pop(0)
        return Sent(text, request.part + 1 < len(parts))

    @property
    def texts(self):
        return [text for _, text in self.attempts]


@pytest.fixture
def opened(tmp_path, nursery, monkeypatch):
    async def at_once(function, *args, **_):  # The clock would skip ahead while a thread works.
        await trio.lowlevel.checkpoint()
        return function(*args)

    monkeypatch.setattr(trio.to_thread, "run_sync", at_once)

    def open_outbox(carrier, within=nursery):
        return Outbox(Database(tmp_path / "mailbox", within), lambda _: carrier, Tasks(within))

    return open_outbox


async def test_a_pause_holds_up_its_own_chat_only_and_marks_nothing(opened, autojump_clock):
    outbox = opened(carrier := AccountConnection(b=[TryLater("slow down", 40), *[TryLater("no route")] * 125]))
    outbox.post(OutboundMessage(HERE, "a|b"))
    last = outbox.post(OutboundMessage(HERE, "c"))
    outbox.post(OutboundMessage(THERE, "elsewhere"))
    await last.ended.wait()
    assert [text for text in carrier.texts if text != "elsewhere"] == ["a", *["b"] * 127, "c"]
    times = [time for time, text in carrier.attempts if text == "b"]
    assert times[1] - times[0] == 40
    assert times[-1] > 3600
    assert (0, "elsewhere") in carrier.attempts


@pytest.mark.parametrize("deduplicates", [False, True])
async def test_only_the_part_of_unknown_outcome_is_marked(opened, autojump_clock, deduplicates):
    carrier = AccountConnection(b=[OutcomeUnknown("hung up"), TryLater("no route")])
    carrier.network.deduplicates = deduplicates
    await opened(carrier).post(OutboundMessage(HERE, "a|b|c")).ended.wait()
    assert carrier.texts == ["a", "b", *["b" if deduplicates else "b?"] * 2, "c"]


async def test_a_long_text_goes_to_the_worker_once_unless_that_forgets_it(opened, autojump_clock):
    outbox = opened(carrier := AccountConnection())
    await outbox.post(OutboundMessage(HERE, "a|b|c")).ended.wait()
    assert carrier.texts_got == 1
    delivery = outbox.post(OutboundMessage(HERE, "d|e|f"))
    while "d" not in carrier.texts:
        await trio.lowlevel.checkpoint()
    carrier.kept.clear()
    await delivery.ended.wait()
    assert (carrier.texts, carrier.texts_got) == ([*"abcdef"], 3)


async def test_an_answer_and_the_mark_of_its_attempt_share_a_commit(opened, autojump_clock, monkeypatch):
    commits, commit = [], Database._commit
    monkeypatch.setattr(Database, "_commit", lambda self, batch: commits.append(batch) or commit(self, batch))
    await opened(AccountConnection()).post(OutboundMessage(HERE, "a")).ended.wait()
    assert len(commits) == 1


@pytest.mark.parametrize("faults", [[Rejected("gone")], [OutcomeUnknown("hung up")] * 9])
async def test_what_cannot_be_sent_gives_way_to_a_notice(opened, autojump_clock, faults):
    outbox = opened(carrier := AccountConnection(a=list(faults)))
    hopeless = outbox.post(OutboundMessage(HERE, "a"))
    outbox.post(OutboundMessage(HERE, "b"))
    await trio.sleep(86_400)
    assert hopeless.failure
    assert len(carrier.texts) == len(faults) + 2
    assert carrier.texts[-2] == "b"
    assert "could not be delivered" in carrier.texts[-1]


async def test_the_next_gateway_goes_on_at_the_same_part_and_withdraws_a_preview(opened, autojump_clock):
    async with trio.open_nursery() as first:
        outbox = opened(AccountConnection(b=[TryLater("down", 1000)]), first)
        outbox.post(OutboundMessage(HERE, "a|b"))
        outbox.post(OutboundMessage(THERE, "draft", is_draft=True))
        await trio.sleep(10)
        first.cancel_scope.cancel()
    opened(carrier := AccountConnection())
    await trio.sleep(10)
    assert (carrier.texts, carrier.deleted) == (["b"], ["draft"])
    opened(carrier := AccountConnection())
    await trio.sleep(10)
    assert (carrier.texts, carrier.deleted) == ([], [])


async def test_a_parcel_waits_three_days_for_its_account(opened, autojump_clock):
    carrier = AccountConnection()
    carrier.is_connected = False
    delivery = opened(carrier).post(OutboundMessage(HERE, "a"))
    await delivery.ended.wait()
    assert round(trio.current_time() / 86_400) == 3
    assert "out of reach" in delivery.failure


async def test_a_jump_of_the_clock_gives_up_on_no_parcel(opened, autojump_clock, monkeypatch):
    async with trio.open_nursery() as first:
        outbox = opened(carrier := AccountConnection(a=[TryLater("no route")] * 3, b=[TryLater("down", 1000)]), first)
        outbox.post(OutboundMessage(HERE, "a|b"))
        next_month = time.time_ns() + 30 * 86_400 * 10**9
        monkeypatch.setattr(time, "time_ns", lambda: next_month)
        monkeypatch.setattr(time, "time", lambda: next_month / 10**9)
        await trio.sleep(100)
        first.cancel_scope.cancel()
    opened(carrier)
    await trio.sleep(100)
    assert carrier.texts == [*"aaaabb"]


async def test_nothing_counts_as_stored_while_the_disk_is_full(tmp_path, nursery, opened, autojump_clock):
    database = Database(tmp_path / "mailbox", nursery)
    database._writer.execute("PRAGMA max_page_count = 1")
    inbox.Inbox(database).add(InboundMessage("main", "key", UserInput("1", "x" * 100_000, 0), OPERATOR, None))
    with trio.move_on_after(60) as waiting:
        await database.synced()
    assert waiting.cancelled_caught
    assert "full" in database.fault
    database._writer.execute("PRAGMA max_page_count = 100000")
    await database.synced()
    assert (database.fault, list(inbox.Inbox(database).unfinished)) == (None, ["1"])


async def test_opening_it_again_needs_no_room(tmp_path, nursery):
    first = Database(tmp_path / "mailbox", nursery)
    assert first.read("PRAGMA auto_vacuum") == [(1,)]
    before = {file: file.stat().st_size for file in tmp_path.iterdir()}
    Database(tmp_path / "mailbox", nursery)
    assert {file: file.stat().st_size for file in tmp_path.iterdir()} == before


async def test_old_rows_are_pruned_but_no_unfinished_message(tmp_path, nursery, monkeypatch):
    box = inbox.Inbox(database := Database(tmp_path / "mailbox", nursery))
    box.add(InboundMessage("main", "key", UserInput("waits", "", 0), OPERATOR, None))
    box.note(HERE.input_id("7", "stamp"), "alice")
    box.note("old, but among the newest", None)
    box.set_route("key", HERE)
    for line in "abc":
        box.add_history(HERE, line, limit=2)
    await database.synced()
    assert (box.sender_of(HERE, "7"), box.route("key"), box.take_history(HERE)) == ("alice", HERE, ["b", "c"])
    later = inbox.now_ms() + inbox.KEPT_MS + 1
    monkeypatch.setattr(inbox, "now_ms", lambda: later)
    monkeypatch.setattr(inbox, "NEWEST_KEPT", 2)
    box.note("new", None)
    await database.synced()
    assert database.read("SELECT id FROM inbox ORDER BY seq") == [("waits",), ("old, but among the newest",), ("new",)]


async def test_a_damaged_file_is_set_aside_and_a_newer_one_refused(tmp_path, nursery):
    (path := tmp_path / "mailbox").write_text("not a database " * 100)
    assert Database(path, nursery).read("SELECT * FROM inbox") == []
    assert next(tmp_path.glob("mailbox.damaged.*Z")).read_text().startswith("not a database")
    assert path.stat().st_mode & 0o777 == 0o600
    sqlite3.connect(path).execute("PRAGMA user_version = 2")
    with pytest.raises(UserError, match="newer clawherd"):
        Database(path, nursery)


@pytest.mark.parametrize("is_lost", [False, True])
async def test_a_tracked_message_that_was_lost_does_not_pass_for_delivered(opened, autojump_clock, tmp_path, is_lost):
    async with trio.open_nursery() as first:
        (offline := AccountConnection()).is_connected = False
        opened(offline, first).post(OutboundMessage(HERE, "a", tracking_id="job"))
        await trio.sleep(10)
        first.cancel_scope.cancel()
    if is_lost:
        with closing(sqlite3.connect(tmp_path / "mailbox")) as mailbox, mailbox:
            mailbox.execute("DELETE FROM outbox")
    failure = await opened(AccountConnection()).outcome("job")
    assert "lost" in failure if is_lost else failure is None
