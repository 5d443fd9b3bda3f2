import os
import time
import uuid
from pathlib import Path

import msgspec
import pytest
import trio

from agentproc.protocol.sessions import ListSessions, ResetSession, Retention, TidySessions
from agentproc.protocol.spaces import Space
from agentproc.protocol.turns import Attachment
from agentproc.sessions.maintenance import run_maintenance
from agentproc.sessions.store import SessionStore
from agentproc.tools import fetch
from supervisor.config.loading.loader import settings_from
from supervisor.config.problems import ConfigError
from tests.sessions.helpers import add, agent_spec, ask, reloaded, texts, user

MAIN, GROUP, ONE_OFF = "agent:main:main", "agent:main:telegram:group:1", f"agent:main:openai:{uuid.UUID(int=1)}"


async def lived_in(tmp_path, retention):
    spec = agent_spec(tmp_path)
    spec = msgspec.structs.replace(spec, sessions=msgspec.structs.replace(spec.sessions, retention=retention))
    store = SessionStore(spec)
    await add(store, user("before the reset"), key=MAIN)
    await ask(store, ResetSession(MAIN))
    for key in (MAIN, GROUP, ONE_OFF):
        await add(store, user("hello"), key=key)
    return store, spec


async def tidy(store, spec):
    await ask(store, TidySessions(spec.sessions.retention, dry_run=False))


@pytest.mark.parametrize(
    ("retention", "days", "kept", "archives"),
    [
        (Retention(), 29, {MAIN, GROUP, ONE_OFF}, 1),
        (Retention(), 400, {MAIN, GROUP}, 1),
        (Retention(max_bytes=10), 0, {MAIN, GROUP, ONE_OFF}, 0),
        (Retention(session_seconds=86_400, archive_seconds=86_400), 2, {MAIN}, 0),
    ],
)
async def test_only_what_has_had_its_time_is_deleted(tmp_path, monkeypatch, retention, days, kept, archives):
    store, spec = await lived_in(tmp_path, retention)
    later = time.time() + days * 86_400
    monkeypatch.setattr(time, "time", lambda: later)
    await tidy(store, spec)
    store.flush()
    assert {session.key for session in (await ask(SessionStore(spec), ListSessions())).sessions} == kept
    assert sum(".reset." in name for name in os.listdir(spec.sessions.directory)) == archives


async def test_a_removed_jobs_session_goes_but_one_with_a_name_stays(tmp_path, monkeypatch):
    store, spec = await lived_in(tmp_path, Retention())
    for key in (f"agent:main:cron:{uuid.UUID(int=2)}", named := "agent:main:cron:diary"):
        await add(store, user("hello"), key=key)
    later = time.time() + 31 * 86_400
    monkeypatch.setattr(time, "time", lambda: later)
    await tidy(store, spec)
    assert {session.key for session in (await ask(store, ListSessions())).sessions} == {MAIN, GROUP, named}


async def test_the_global_session_is_a_main_session(tmp_path):
    store, spec = await lived_in(tmp_path, Retention(session_seconds=1e-9))
    await add(store, user("hello"), key="global")
    await tidy(store, spec)
    assert {session.key for session in (await ask(store, ListSessions())).sessions} == {MAIN, "global"}


async def test_a_transcript_that_two_keys_share_stays_while_either_does(tmp_path):
    store, spec = await lived_in(tmp_path, Retention(session_seconds=1e-9))
    index = await store.index()
    index.put("agent:main:cron:job:run:1", index.get(MAIN) | {"updatedAt": 1})
    await tidy(store, spec)
    assert list(index.rows) == [MAIN]
    assert texts((await reloaded(spec)).messages) == ["hello"]


@pytest.mark.parametrize(("retention", "archives"), [(Retention(max_bytes=10), 0), (None, 1)])
async def test_tidying_starts_by_itself_unless_it_is_off(tmp_path, nursery, mock_clock, retention, archives):
    store, spec = await lived_in(tmp_path, retention)
    nursery.start_soon(run_maintenance, store, spec.sessions.retention)
    await trio.testing.wait_all_tasks_blocked()
    mock_clock.jump(3601)
    while "sessions.json" not in os.listdir(spec.sessions.directory):  # It is written after the tidying.
        await trio.to_thread.run_sync(time.sleep, 0.01)
    assert sum(".reset." in name for name in os.listdir(spec.sessions.directory)) == archives
    assert len((await ask(store, ListSessions())).sessions) == 3


async def test_older_single_calls_leave_the_index_and_are_kept_for_their_time(
    tmp_path, nursery, mock_clock, monkeypatch
):
    monkeypatch.setattr("agentproc.sessions.retention.SINGLE_CALLS_LISTED", 5)
    store, spec = await lived_in(tmp_path, Retention())
    calls = [f"agent:main:openai:{uuid.UUID(int=number)}" for number in range(2, 260)]
    for key in calls:
        await add(store, user("hello"), key=key)
    nursery.start_soon(run_maintenance, store, spec.sessions.retention)
    await trio.testing.wait_all_tasks_blocked()
    mock_clock.jump(2)
    while not (folder := Path(spec.sessions.directory)).joinpath("sessions.json").exists():
        await trio.to_thread.run_sync(time.sleep, 0.01)
    assert list((await SessionStore(spec).index()).rows) == [MAIN, GROUP, *calls[-5:]]
    now = time.time()
    for days, left in [(29, 254), (31, 0)]:
        monkeypatch.setattr(time, "time", lambda days=days: now + days * 86_400)
        await tidy(store, spec)
        assert len(os.listdir(folder / "one-off")) == left


def test_cleanup_deletes_now_but_only_when_it_is_told_to(gateway, home):
    gateway.start({"session": {"maintenance": {"mode": "warn", "maxEntries": 1}}})
    for session in ("main", "old", "new"):
        gateway.ask("hello", session=session)
    report = [{"agentId": "main", "pruned": 1, "keys": ["agent:main:old"]}]
    for flags, left in {(): 3, ("--enforce", "--dry-run"): 3, ("--enforce", "--all-agents"): 2}.items():
        assert home.json("sessions", "cleanup", *flags)["stores"] == report
        assert len(home.transcripts()) == left


def test_openclaws_settings_are_read(home):
    def retention(**maintenance):
        return settings_from({"session": {"maintenance": maintenance}}, home.paths).agent().spec.sessions.retention

    assert retention(pruneAfter="2d", maxEntries=5, maxDiskBytes="1.5kb") == Retention(172_800, 5, 172_800, 1536)
    assert retention(pruneAfter=1, resetArchiveRetention=False) == Retention(86_400)
    assert retention(mode="warn") is None
    with pytest.raises(ConfigError, match="maxDiskBytes"):
        retention(maxDiskBytes="lots")


def test_the_oldest_received_files_make_way(tmp_path, monkeypatch):
    monkeypatch.setattr(fetch, "MAX_INBOUND_BYTES", 250)
    (inbound := tmp_path / "media" / "inbound").mkdir(parents=True)
    (inbound / "the-owners-own").write_bytes(bytes(500))
    for number in range(4):
        saved = fetch.save_attachment(
            Space("owner", str(tmp_path)), None, Attachment(f"{number}.jpg", "image/jpeg", bytes(100))
        )
        os.utime(saved, (number, number))
    assert sorted(name.rpartition("-")[2] for name in os.listdir(inbound)) == ["2.jpg", "3.jpg", "own"]


def test_guests_share_one_limit_on_received_files(tmp_path, monkeypatch):
    def receive(holder, number, is_guests=True):
        (root := tmp_path / holder / "files").mkdir(parents=True, exist_ok=True)
        space = Space(holder, str(root), str(root.with_name("home")), is_guests=is_guests)
        saved = fetch.save_attachment(space, None, Attachment(f"{number}.jpg", "image/jpeg", bytes(100)))
        os.utime(saved, (number, number))

    monkeypatch.setattr(fetch, "MAX_INBOUND_BYTES", 250)
    receive("promoted", 0)
    receive("promoted", 1, is_guests=False)
    receive("linking", 2)
    (tmp_path / "linking/files/media").rename(tmp_path / "linking/files/kept")
    (tmp_path / "linking/files/media").symlink_to(tmp_path / "promoted/files/media")
    for number in range(3, 7):
        receive(f"stranger{number}", number)
    assert sorted(path.stem[-1] for path in tmp_path.rglob("*.jpg")) == list("01256")
