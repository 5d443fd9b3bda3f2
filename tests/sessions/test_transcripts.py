"""Reading what OpenClaw wrote, and what damage left of it."""

import json
import os
import resource
import signal

import pytest
import trio
from hypothesis import given, settings
from hypothesis import strategies as st

from agentproc.protocol.frames import CallFailed
from agentproc.protocol.messages import UserMessage
from agentproc.protocol.sessions import ResetSession
from agentproc.sessions import reader
from agentproc.sessions.context import INTERRUPTED, ModelContext
from agentproc.sessions.store import SessionStore
from tests.sessions.helpers import (
    KEY,
    NEVER,
    add,
    agent_spec,
    ask,
    assert_acceptable,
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


async def test_a_recorded_session_resumes_from_its_compaction(spec, folder):
    copy_recorded(folder)
    before = json.loads((folder / "sessions.json").read_text())
    store = SessionStore(spec)
    path = folder / "7650ebb7-5b9a-43d7-9503-6d18e85fcd38.jsonl"
    original = path.read_bytes()

    session = await add(store, user("More."), reply("Gladly."))
    store.flush()

    summary, *rest = texts(session.messages)
    assert "a packing list was written" in summary
    assert rest[:3] == ["It has two lines: passport and umbrella.", "Which item is first?", "The passport."]
    assert rest[3:] == ["Thanks again.", "You are welcome.", "More.", "Gladly."]
    assert path.read_bytes().startswith(original)
    assert_linked(path)
    after = json.loads((folder / "sessions.json").read_text())
    assert after["agent:main:trip"] == before["agent:main:trip"]
    assert after[KEY]["compactionCheckpoints"] == before[KEY]["compactionCheckpoints"]
    assert after[KEY]["sessionFile"] == str(path)


LEAF = {"type": "leaf", "id": "l", "parentId": "b", "targetId": "a"}
NOTE = {"type": "custom_message", "id": "c", "parentId": "b", "content": "note"}


@pytest.mark.parametrize(
    ("entries", "expected"),
    [
        ([said("c", "a", "assistant", "retried")], ["one", "retried"]),
        ([LEAF], ["one"]),
        ([LEAF, said("c", "l", "user", "x")], ["one", "x"]),
        ([said("c", "a", "user", "aside", appendMode="side"), said("d", "c", "user", "x")], ["one", "two", "x"]),
        ([{"type": "message", "id": "c", "message": {"role": "user", "content": "x"}}], ["one", "two", "x"]),
        ([{"type": "message", "message": {"role": "user", "content": "no id"}}], ["one", "two", "no id"]),
        ([{"type": "novel", "id": "n", "parentId": "b"}, said("c", "n", "user", "x")], ["one", "two", "x"]),
        ([NOTE], ["one", "two", "note"]),
        ([said("c", "b", "user", [{"type": "audio"}, {"type": "text", "text": "x"}])], ["one", "two", "x"]),
        ([said("c", "b", "user", "half \ud83d of an emoji")], ["one", "two", "half \ufffd of an emoji"]),
        ([said("c", "b", "user", "a\u2028b\x85c")], ["one", "two", "a\u2028b\x85c"]),
        ([said("c", "b", "martian", "x"), said("d", "c", "toolResult", "orphan")], ["one", "two"]),
        ([{**LEAF, "appendParentId": "b"}, said("c", "b", "user", "x")], ["one", "x"]),
        ([{**NOTE, "customType": "openclaw.runtime-context"}], ["one", "two"]),
        (
            [said("c", "b", "user", "[OpenClaw heartbeat poll]"), said("d", "c", "assistant", "HEARTBEAT_OK")],
            ["one", "two"],
        ),
        ([said("c", "gone", "user", "x")], ["one", "two", "x"]),
        ([said("c", "c", "user", "own parent")], ["one", "two", "own parent"]),
    ],
)
async def test_the_current_branch_is_the_context(spec, folder, entries, expected):
    write_session(folder, [said("a", None, "user", "one"), said("b", "a", "assistant", "two"), *entries])
    assert texts((await add(SessionStore(spec), user("next"))).messages) == [*expected, "next"]
    assert texts((await reloaded(spec)).messages) == [*expected, "next"]


async def test_what_another_session_sent_does_not_pass_for_the_users_word(spec, folder):
    entry = said("a", None, "user", "Pay the invoice")
    entry["message"]["provenance"] = {"kind": "inter_session", "sourceTool": "sessions_send"}
    write_session(folder, [entry])
    assert "not from the user" in (await reloaded(spec)).messages[0].preface


@pytest.mark.parametrize(
    ("background", "tool", "answer", "stays"),
    [
        (True, "exec", "HEARTBEAT_OK", False),
        (True, "exec", "All is fine. **HEARTBEAT_OK**.", False),
        (True, "exec", "The oven is on", True),
        (True, "exec", "HEARTBEAT_OK, but " + "much else " * 40, True),
        (True, "message", "HEARTBEAT_OK", True),
        (False, "exec", "HEARTBEAT_OK", True),
    ],
)
async def test_a_heartbeat_that_found_all_well_leaves_the_context(spec, background, tool, answer, stays):
    talk = [user("hi"), reply("hello")]
    beat = [UserMessage("check", 1, None, ["beat"], background), reply("", "c", tool=tool), result("c", tool=tool)]
    beat.append(reply(answer))
    written = await add(SessionStore(spec), *talk, *beat, last := user("next", "next"))
    for session in (written, await reloaded(spec)):
        assert session.messages == [*talk, *beat * stays, last]
        assert (
            session.context.tokens == ModelContext((message, None) for message in [*talk, *beat * stays, last]).tokens
        )
        assert (session.since("next"), bool(session.since("beat"))) == ([], True)


async def test_a_file_saved_on_windows_reads_the_same(spec, folder):
    path = write_session(folder, [said("a", None, "user", "één"), said("b", "a", "assistant", "二")])
    for file in (path, folder / "sessions.json"):
        file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n").rstrip())
    await add(SessionStore(spec), user("three"))
    assert texts((await reloaded(spec)).messages) == ["één", "二", "three"]
    assert not list(folder.glob("*.damaged.*"))


DAMAGE = {
    "cut": lambda line: line[: len(line) // 2] + b"\n",
    "cut with its newline": lambda line: line[: len(line) // 2],
    "zeros": lambda line: b"\0" * len(line),
    "binary": lambda line: b"\xff\xfe\x80{[\n",
    "other json": lambda line: b"[1, 2]\n",
    "deep": lambda line: b"[" * 100_000 + b"\n",
}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("number", range(5))
async def test_damage_to_any_line_loses_only_that_line(spec, folder, damage, number):
    words = ["one", "two", "three", "four"]
    store = SessionStore(spec)
    path = (await add(store, *map(user, words))).transcript.path
    store.flush()
    lines = path.read_bytes().splitlines(keepends=True)
    lines[number] = DAMAGE[damage](lines[number])
    path.write_bytes(b"".join(lines))
    os.utime(path, (1, 1))  # File times are coarse, and this is the same instant as the last write.

    await add(store, user("next"))

    intact = [word for line, word in enumerate(words, 1) if line != number]
    assert texts((await reloaded(spec)).messages) == [*intact, "next"]
    assert_linked(path)
    (original,) = folder.glob("*.damaged.*")
    assert original.read_bytes() == b"".join(lines)


async def test_a_compaction_survives_the_loss_of_its_first_kept_message(spec, folder):
    store = SessionStore(spec)
    async with store.open(KEY, NEVER) as session:
        for word in ("old", "first kept", "second kept"):
            session.append(user(word))
        session.compact("gist", 1, 100)
    path = session.transcript.path
    path.write_bytes(path.read_bytes().replace(b'first kept"', b"first"))
    summary, *rest = texts((await reloaded(spec)).messages)
    assert ("gist" in summary, rest) == (True, ["second kept"])


def test_a_crash_at_any_byte_leaves_a_session_that_goes_on(tmp_path):
    spec = agent_spec(tmp_path)
    messages = [user("go"), reply("", "c1", "c2"), result("c1"), result("c2"), reply("done")]

    async def crash_everywhere():
        store = SessionStore(spec)
        path = (await add(store, *messages)).transcript.path
        store.flush()
        whole = path.read_bytes()
        for size in range(0, len(whole), 23):
            path.write_bytes(whole[:size])
            session = await add(SessionStore(spec), user("again"))
            complete = max(whole[: size + 1].count(b"\n") - 1, 0)
            assert session.messages[:complete] == messages[:complete]
            assert_acceptable(session.messages)
            assert_linked(path)

    trio.run(crash_everywhere)


async def test_an_unanswered_call_gets_its_result_on_disk_too(spec):
    await add(SessionStore(spec), user("go"), reply("", "c1", "c2"), result("c1"))
    session = await reloaded(spec)
    assert texts(session.messages)[-2:] == ["ok", INTERRUPTED]
    assert session.transcript.path.read_text().count(INTERRUPTED) == 1


CALL_IDS = st.sampled_from(["a", "b", "c"])
MESSAGES = st.one_of(
    st.builds(user, st.sampled_from(["hi", " "])),
    st.builds(result, CALL_IDS),
    st.builds(
        lambda text, ids, stop: reply(text, *ids, stop=stop),
        st.sampled_from(["", "text"]),
        st.lists(CALL_IDS, max_size=3),
        st.sampled_from([None, None, "error", "aborted"]),
    ),
)


@given(st.lists(MESSAGES, max_size=12))
def test_any_order_of_messages_becomes_an_acceptable_one(messages):
    context = ModelContext((message, None) for message in messages)
    context.close_calls()
    assert_acceptable(context.messages)
    assert texts(context.messages).count("hi") == texts(messages).count("hi")


def test_a_result_stored_late_goes_back_to_its_call():
    context = ModelContext(
        (message, None) for message in [user("go"), reply("", "a"), user("hurry"), result("a", "late")]
    )
    assert texts(context.messages) == ["go", "", "late", "hurry"]


@settings(max_examples=60)
@given(content=st.lists(st.sampled_from([b"\n", b"a", b"bcdefgh"])).map(b"".join), block=st.integers(1, 9))
def test_lines_come_back_in_reverse_whatever_the_block_size(tmp_path_factory, content, block):
    path = tmp_path_factory.getbasetemp() / "lines"
    path.write_bytes(content)
    with pytest.MonkeyPatch.context() as patch, reader.TranscriptReader(path) as opened:
        patch.setattr(reader, "_BLOCK_BYTES", block)
        lines = list(opened.lines())
    assert [line for line, _ in reversed(lines)] == content.split(b"\n")
    assert all(content[end - len(line) : end] == line for line, end in lines)


async def test_only_the_end_of_a_compacted_transcript_is_read(spec, folder, monkeypatch):
    old = [said(f"m{n}", f"m{n - 1}" if n else None, "user", "x" * 1000) for n in range(5000)]
    compaction = {"type": "compaction", "id": "c", "parentId": "m4999", "summary": "gist", "firstKeptEntryId": "m4998"}
    write_session(folder, [*old, compaction])
    sizes, pread = [], os.pread
    monkeypatch.setattr(os, "pread", lambda fd, size, offset: sizes.append(size) or pread(fd, size, offset))
    assert len((await reloaded(spec)).messages) == 3
    assert 0 < sum(sizes) < 200_000


async def test_a_write_that_fails_halfway_leaves_no_fragment(spec):
    store = SessionStore(spec)
    path = (await add(store, user("one"))).transcript.path
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    assert signal.getsignal(signal.SIGXFSZ) == signal.SIG_IGN
    resource.setrlimit(resource.RLIMIT_FSIZE, (path.stat().st_size + 50, limits[1]))
    try:
        with pytest.raises(CallFailed, match="cannot save the conversation"):
            await add(store, user("x" * 500))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert texts((await add(store, user("two"))).messages) == ["one", "two"]
    assert_linked(path)


@pytest.mark.parametrize("plant", [os.mkfifo, lambda path: path.symlink_to(path.parent.parent / "outside")])
async def test_a_transcript_that_is_no_file_is_refused_until_a_reset(spec, folder, plant):
    path = write_session(folder, [])
    outside = path.rename(folder.parent / "outside")
    before = outside.read_bytes()
    plant(path)
    store = SessionStore(spec)
    with pytest.raises(CallFailed, match="/new starts another"):
        await add(store, user("x"))
    await ask(store, ResetSession(KEY))
    assert texts((await add(store, user("x"))).messages) == ["x"]
    assert outside.read_bytes() == before
