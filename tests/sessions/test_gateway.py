"""Sessions and workspaces as their owner meets them: through a real gateway and the command line."""

import json
import os
import shutil
import signal
from pathlib import Path

import pytest

from tests.sessions.helpers import assert_linked, copy_recorded
from tests.support.fake_model import Reply
from tests.support.gateway import eventually

pytestmark = pytest.mark.shared_gateway

TWO_AGENTS = {"agents": {"defaults": {"workspace": "~/work"}, "list": [{"id": "main"}, {"id": "family"}]}}


@pytest.mark.own_gateway
def test_openclaws_sessions_are_listed_and_continued(gateway, home, model):
    folder = home.paths.sessions("main")
    copy_recorded(folder)
    gateway.configure({"session": {"reset": {"mode": "idle", "idleMinutes": 10**8}}})
    before = (folder / "sessions.json").read_bytes()
    listed = home.json("sessions", "--limit", "2")
    assert (listed["count"], listed["totalCount"], listed["hasMore"]) == (2, 3, True)
    assert (listed["sessions"][0]["key"], listed["sessions"][0]["totalTokens"]) == ("agent:main:trip", 8535)
    assert (folder / "sessions.json").read_bytes() == before

    gateway.start().ask("And the tide?", session="trip")

    assert "Delegate the tide lookup." in model.requests[0].texts("user")
    assert "accepted" in model.requests[0].tool_results[0]
    gateway.ask("Hello", session="fresh")
    assert "agent:main:fresh" in home.cli("sessions", "--all-agents", "--active", "5").stdout
    assert "positive whole number" in home.cli("sessions", "--limit", "0", status=2).stderr


def test_a_torn_record_is_set_aside_and_the_prompt_is_stable(gateway, home, model):
    gateway.start().ask("first")
    gateway.ask("second")
    (path,) = home.paths.sessions("main").glob("*.jsonl")
    torn = path.read_bytes()[:-40]
    path.write_bytes(torn)

    gateway.ask("third")

    one, two, three = model.requests
    assert [role for role, _ in three.turns].count("assistant") == 1
    assert (two.turns[:2], three.turns[:3]) == (one.turns, two.turns[:3])
    assert "second" in "".join(three.texts("user"))
    assert [kept.read_bytes() for kept in path.parent.glob("*.damaged.*")] == [torn]
    assert_linked(path)


def test_a_command_that_a_kill_interrupts_is_not_run_again(gateway, home, model):
    model.script(Reply(calls=[("exec", {"command": "echo ran >> count; sleep 600"})]))
    turn = gateway.start().later(gateway.post, "run it")
    eventually(lambda: (home.workspace / "count").exists() and (home.workspace / "count").read_text())
    os.kill(gateway.agent()["pid"], signal.SIGKILL)
    turn.result()

    gateway.ask("what happened?")

    assert model.requests[-1].tool_results == ["interrupted, outcome unknown"]
    assert (home.workspace / "count").read_text() == "ran\n"


def test_memory_past_its_limit_is_shown_to_the_model_and_the_owner(gateway, home, model):
    gateway.start()
    (home.workspace / "MEMORY.md").write_text("m" * 30_000)
    gateway.ask("hi")
    assert f"Read {home.workspace}/MEMORY.md for the rest" in model.requests[0].system
    sizes = "MEMORY.md: 30000 characters, 20000 in the prompt"
    assert sizes in home.cli("status").stdout
    assert sizes in gateway.say("/context").answer
    assert "Context: " in gateway.say("/status").answer


def test_a_wiped_workspace_stops_its_agent_alone_until_a_reset(gateway, home, model):
    gateway.start(TWO_AGENTS).ask("hi")
    work = home.path / "work"
    (work / "family" / "USER.md").write_text("The family")
    for file in work.glob("*.*"):
        file.unlink()
    (work / "stray.txt").write_text("stray")

    assert "clawherd reset --agent main" in gateway.error("still there?")
    eventually(lambda: gateway.agent()["state"] == "blocked")
    assert "clawherd reset --agent main" in gateway.error("and now?")
    assert gateway.ask("hi", agent="family")

    home.cli("reset", "--agent", "main", "--dry-run")
    kept = Path(home.json("reset", "--agent", "main")["setAside"])

    assert [path.name for path in kept.iterdir()] == ["stray.txt"]
    assert (work / "family" / "USER.md").read_text() == "The family"
    gateway.ask("hello again")
    assert "first-run ritual" in model.requests[-1].system


def test_a_restored_workspace_runs_again(gateway, home):
    gateway.start().stop()
    shutil.move(home.workspace, home.path / "elsewhere")
    gateway.start()
    assert "vanished" in gateway.error("hi")
    assert not home.workspace.exists()
    shutil.move(home.path / "elsewhere", home.workspace)
    home.cli("reload")
    assert gateway.ask("hi")


def test_reset_refuses_a_workspace_that_is_the_whole_home(gateway, home):
    gateway.configure({"agents": {"defaults": {"workspace": "~"}}})
    assert "holds more than a workspace" in home.cli("reset", "--agent", "main", status=1).stderr
    assert "no agent" in home.cli("reset", "--agent", "nobody", status=1).stderr


def test_new_archives_the_transcript_and_a_stop_writes_the_index(gateway, home, model):
    gateway.start().ask("one")
    gateway.say("/new")
    gateway.ask("two")
    assert len(model.requests[-1].texts("user")) == 1
    gateway.stop()
    folder = home.paths.sessions("main")
    (current,) = folder.glob("*.jsonl")
    assert json.loads((folder / "sessions.json").read_text())["agent:main:main"]["sessionId"] == current.stem
    assert len(list(folder.glob("*.jsonl.reset.*"))) == 1


@pytest.mark.own_gateway
def test_a_reply_that_is_all_thinking_is_explained_and_not_replayed(gateway, model):
    model.script(Reply(reasoning="hm", cut_short=True))
    body = gateway.start().post("hard one").json()
    (choice,) = body["choices"]
    assert "output limit" in choice["message"]["content"]
    assert (choice["finish_reason"], body["usage"]["completion_tokens"]) == ("length", 10)
    gateway.ask("try again")
    assert model.requests[-1].texts("assistant") == []
