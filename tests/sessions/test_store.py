"""The index, resets, redelivered inputs and the cache."""

import json
import os
from datetime import datetime

import pytest
import trio

from agentproc.protocol.messages import now_ms
from agentproc.protocol.sessions import DescribeSession, ListSessions, ResetPolicy, ResetSession
from agentproc.sessions.index import SessionIndex
from agentproc.sessions.maintenance import run_maintenance
from agentproc.sessions.retention import reset_is_due
from agentproc.sessions.store import SessionStore
from tests.sessions.helpers import (
    KEY,
    NEVER,
    add,
    ask,
    assert_linked,
    copy_recorded,
    reloaded,
    reply,
    result,
    said,
    texts,
    user,
    write_session,
)

HOUR = 3_600_000
IDLE = ResetPolicy(idle_minutes=30)


def age(store, folder, **fields):
    """Make the index say that the session was last used two hours ago."""
    store.flush()
    rows = json.loads((folder / "sessions.json").read_text())
    rows[KEY] |= {"lastInteractionAt": now_ms() - 2 * HOUR, **fields}
    (folder / "sessions.json").write_text(json.dumps(rows))


async def test_the_index_is_written_behind_and_then_left_alone(spec, folder, autojump_clock, nursery):
    autojump_clock.autojump_threshold = 0.05
    store = SessionStore(spec)
    session = await add(store, user("one"), reply("two"))
    assert not (folder / "sessions.json").exists()
    nursery.start_soon(run_maintenance, store, None)
    while not (folder / "sessions.json").exists():
        await trio.sleep(1)
    row = json.loads((folder / "sessions.json").read_text())[KEY]
    assert (row["sessionId"], row["model"], row["totalTokens"]) == (session.id, "swift-1", 10)
    assert trio.lowlevel.current_statistics().seconds_to_next_deadline == float("inf")


async def test_a_lagging_index_still_lists_what_happened(spec):
    store = SessionStore(spec)
    await add(store, user("one"))
    store.flush()
    await add(store, reply("two"))
    await add(store, user("hello"), key="agent:main:other")

    listed = await ask(SessionStore(spec), ListSessions())

    assert {info.key: info.model for info in listed.sessions} == {KEY: "swift-1", "agent:main:other": None}


async def test_a_lost_index_is_rebuilt_for_our_sessions_and_for_those_we_continued(spec, folder):
    copy_recorded(folder)
    store = SessionStore(spec)
    await add(store, user("continued"))
    await add(store, user("ours"), key="agent:main:new")
    (folder / "sessions.json").unlink()
    assert texts((await reloaded(spec)).messages)[-2:] == ["You are welcome.", "continued"]
    assert texts((await reloaded(spec, "agent:main:new")).messages) == ["ours"]


def test_damage_to_any_line_of_a_recorded_index_loses_no_conversation(folder):
    copy_recorded(folder)
    path = folder / "sessions.json"
    expected = {key: row["sessionId"] for key, row in json.loads(path.read_text()).items() if "subagent" not in key}
    lines = path.read_bytes().splitlines(keepends=True)
    shallow = [number for number, line in enumerate(lines) if not line.startswith(b" " * 6) or number % 50 == 0]
    for number in shallow:
        path.write_bytes(b"".join([*lines[:number], b'\0\xff"{\n', *lines[number + 1 :]]))
        index = SessionIndex(path)
        assert {key: index.get(key)["sessionId"] for key in expected} == expected, lines[number]


@pytest.mark.parametrize("content", [b"", b"[]", b'{"agent:main:main": 5}', b'{"agent:main:main": {"sessi'])
async def test_a_damaged_index_is_kept_and_replaced(spec, folder, content):
    await add(SessionStore(spec), user("one"))
    (folder / "sessions.json").write_bytes(content)
    store = SessionStore(spec)
    assert texts((await add(store, user("two"))).messages) == ["one", "two"]
    store.flush()
    assert [kept.read_bytes() for kept in folder.glob("sessions.json.damaged.*")] == [content]
    assert list(json.loads((folder / "sessions.json").read_text())) == [KEY]


@pytest.mark.parametrize("row", [{"sessionFile": "../outside.jsonl"}, {"sessionId": "../outside"}, {"sessionFile": 5}])
async def test_the_index_cannot_lead_out_of_the_folder(spec, folder, row):
    outside = write_session(folder, [said("a", None, "user", "private")], **row).rename(folder.parent / "outside.jsonl")
    before = outside.read_bytes()
    session = await add(SessionStore(spec), user("mine"))
    assert (texts(session.messages), session.transcript.path.parent) == (["mine"], folder)
    assert outside.read_bytes() == before


async def test_a_topic_keeps_its_own_file_name(spec, folder):
    path = write_session(folder, [said("a", None, "user", "one")], sessionFile="/elsewhere/s1-topic-7.jsonl")
    path.rename(folder / "s1-topic-7.jsonl")
    assert texts((await reloaded(spec)).messages) == ["one"]


async def test_overlapping_writers_take_turns_even_when_one_is_cancelled(spec, folder):
    store = SessionStore(spec)
    path = (await add(store, user("first"))).transcript.path
    path.with_suffix(".jsonl.lock").write_text(json.dumps({"pid": os.getpid()}))

    async def turn(name):
        with trio.CancelScope() as scope:
            async with store.open(KEY, NEVER) as session:
                session.append(user(name))
                session.append(reply("", name))
                if name == "aborted":
                    scope.cancel()
                await session.sync()
                session.append(result(name, f"{name} done"))

    async with trio.open_nursery() as nursery:
        for name in ("job", "aborted", "chat"):
            nursery.start_soon(turn, name)

    written = texts((await reloaded(spec)).messages)[1:]
    outcomes = dict(zip(written[0::3], written[2::3], strict=True))
    assert outcomes == {"job": "job done", "chat": "chat done", "aborted": "interrupted, outcome unknown"}
    assert_linked(path)


def ms(text):
    return int(datetime.fromisoformat(text).timestamp() * 1000)


@pytest.mark.parametrize(
    ("started", "now", "due"),
    [
        ("2027-01-01T23:00+01:00", "2027-01-02T03:59+01:00", False),
        ("2027-01-01T23:00+01:00", "2027-01-02T04:00+01:00", True),
        ("2027-01-02T04:01+01:00", "2027-01-03T03:59+01:00", False),
        ("2027-03-27T04:30+01:00", "2027-03-28T03:59+02:00", False),
        ("2027-03-27T04:30+01:00", "2027-03-28T04:00+02:00", True),
        ("2027-10-30T04:30+02:00", "2027-10-31T03:59+01:00", False),
    ],
)
def test_the_daily_reset_follows_the_owners_clock(local_zone, started, now, due):
    local_zone("Europe/Berlin")
    assert reset_is_due(ResetPolicy(at_hour=4), ms(started), ms(now), ms(now)) == due


async def test_an_idle_session_is_archived_and_keeps_its_settings(spec, folder):
    store = SessionStore(spec)
    old = await add(store, user("old"))
    age(store, folder, label="kitchen", compactionCount=3)
    store = SessionStore(spec)
    new = await add(store, user("new"), policy=IDLE)
    assert texts(new.messages) == ["new"]
    assert len(list(folder.glob(f"{old.id}.jsonl.reset.*"))) == 1
    info = await ask(store, DescribeSession(KEY))
    assert (info.session_id, info.label, info.compaction_count) == (new.id, "kitchen", 0)
    assert (await reloaded(spec)).id == new.id


async def test_a_background_run_neither_resets_a_session_nor_keeps_it_fresh(spec, folder):
    store = SessionStore(spec)
    await add(store, user("old"))
    age(store, folder)
    store = SessionStore(spec)
    assert len((await add(store, user("beat"), policy=ResetPolicy(idle_minutes=30, background=True))).messages) == 2
    assert texts((await add(store, user("new"), policy=IDLE)).messages) == ["new"]


async def test_a_reset_waits_for_the_turn_that_a_crash_cut_short(spec, folder):
    store = SessionStore(spec)
    await add(store, user("go", "in-1"), reply("", "c1"))
    age(store, folder)
    async with SessionStore(spec).open(KEY, IDLE, ["in-1"]) as session:
        assert texts(session.since("in-1")) == ["", "interrupted, outcome unknown"]
        assert session.since("in-2") is None


async def test_an_input_is_still_known_after_compactions_and_resets(spec):
    store = SessionStore(spec)
    await add(store, user("one", "in-1"), reply("answer"), user("two", "in-2"), reply("", "c1"), result("c1"))
    async with store.open(KEY, NEVER) as session:
        session.compact("gist", len(session.messages), 100)
    assert texts((await reloaded(spec)).since("in-1"))[0] == "answer"

    for _ in range(2):
        await ask(store, ResetSession(KEY))

    session = await reloaded(spec)
    assert session.messages == []
    assert texts(session.since("in-1"))[0] == "answer"
    assert "was reset" in texts(session.since("in-2"))[-1]


async def test_the_same_list_grows_until_a_compaction_replaces_it(spec):
    store = SessionStore(spec)
    messages = (await add(store, user("one"))).messages
    async with store.open(KEY, NEVER) as session:
        session.append(reply("broken", stop="error"))
        session.append(user("two"))
        assert session.messages is messages
        assert texts(messages) == ["one", "two"]
        session.compact("gist", 1, 10)
        assert session.messages is not messages
    assert texts((await reloaded(spec)).messages) == texts(session.messages)


async def test_many_sessions_leave_no_descriptor_and_a_bounded_cache(spec, monkeypatch):
    monkeypatch.setattr("agentproc.sessions.cache.MAX_BYTES", 10_000)
    store = SessionStore(spec)
    largest = await add(store, user("x" * 50_000))
    descriptors = len(os.listdir("/proc/self/fd"))
    sessions = [await add(store, user("x" * 2000), key=f"agent:main:{n}") for n in range(20)]
    assert len(os.listdir("/proc/self/fd")) <= descriptors
    assert await add(store) is largest
    assert await add(store, key="agent:main:19") is sessions[19]
    again = await add(store, key="agent:main:0")
    assert (again is sessions[0], again.messages) == (False, sessions[0].messages)
