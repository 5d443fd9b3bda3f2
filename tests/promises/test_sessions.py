"""What holds for a conversation from its first turn on."""

import itertools
import json
import os
import signal
import threading

import pytest

from supervisor.features.schedule.requests import ListJobRuns, RunJob, SaveJob
from tests.faults.machine import Clock
from tests.sessions.helpers import assert_linked, linked, reply, user, write_session
from tests.support.fake_model import Reply
from tests.support.gateway import eventually


@pytest.mark.shared_gateway
def test_the_ritual_is_in_the_system_prompt_and_never_in_the_users_message(gateway, home, model):
    gateway.start().ask("hello")
    (request,) = model.requests
    for name in ("AGENTS", "SOUL", "TOOLS", "IDENTITY", "USER", "BOOTSTRAP"):
        assert (home.workspace / f"{name}.md").read_text().strip() in request.system
    preface, message = request.last_text.split("\n")
    assert (len(request.texts("user")), preface[0], message) == (1, "[", "hello")


def test_a_transcript_keeps_its_name_and_other_tools_sessions_are_not_read(gateway, home, model):
    for folder in (".pi/agent/sessions", ".tau/sessions", ".openclaw/sessions"):
        write_session(home.path / folder, linked([user("from another tool"), reply("so it is")]))
    first = gateway.start().say("one").result.session_id
    gateway.stop()
    assert gateway.start().say("two").result.session_id == first
    assert [*home.state.glob("agents/*/sessions/*.jsonl")] == [home.state / f"agents/main/sessions/{first}.jsonl"]
    assert not any(b"another tool" in request.raw for request in model.requests)


def test_two_jobs_and_a_chat_turn_share_a_session_past_an_abort_and_a_lock_file(gateway, home, model):
    gateway.start().ask("first")
    (transcript,) = home.paths.sessions("main").glob("*.jsonl")
    transcript.with_suffix(".jsonl.lock").write_text(json.dumps({"pid": os.getpid()}))
    model.script(Reply("On it", calls=[("exec", {"command": "touch began; sleep 600", "yieldMs": 120_000})]))
    fields = {"schedule": {"at": "1d"}, "name": "a job", "delivery": {"mode": "none"}}
    jobs = [gateway.call(SaveJob(fields | {"payload": {"text": f"job {n}"}}))["id"] for n in (1, 2)]
    body = {"model": "openclaw", "stream": True, "messages": [{"role": "user", "content": "to be aborted"}]}
    with gateway.http.stream("POST", "/v1/chat/completions", json=body, headers={"x-openclaw-session-key": "main"}):
        eventually((home.workspace / "began").exists)
        for job in jobs:
            gateway.call(RunJob(job))
        eventually(lambda: gateway.agent()["queued"] == 2)
    for job in jobs:
        (run,) = eventually(lambda: gateway.call(ListJobRuns(job)))  # noqa: B023
        assert run["status"] == "ok"
    gateway.ask("last")
    assert_linked(transcript)
    said = "".join(model.requests[-1].texts("user"))
    assert [said.count(text) for text in ("to be aborted", "job 1", "job 2")] == [1] * 3


def test_an_agent_that_hangs_in_a_turn_is_replaced_alone_and_nobody_is_left_waiting(telegram):
    gateway, model = telegram.gateway, telegram.model
    telegram.start(agents={"list": [{"id": "main"}, {"id": "family"}]}, clawherd={"hangSeconds": 4})
    main, family = gateway.status()["agents"]
    model.script(*[Reply("never", gate=threading.Event())] * 2)
    telegram.say("alice", "from the chat")
    caller = gateway.later(gateway.error, "over HTTP", session="other")
    model.wait_for_requests(2)
    os.kill(main["pid"], signal.SIGSTOP)
    assert "meanwhile" in gateway.ask("meanwhile", agent="family")
    assert "stopped answering" in caller.result()
    telegram.wait_for("from the chat")
    assert gateway.agent("family")["pid"] == family["pid"]


def test_turns_that_are_minutes_apart_repeat_their_prefix(gateway, home, model, tmp_path):
    clock = Clock(tmp_path)
    home.env |= clock.env
    gateway.start({"session": {"reset": {"mode": "idle"}}}, executable=clock.launcher)
    for turn in range(5):
        clock.set_ahead(turn * 7 * 60)
        gateway.ask("the same words")
    assert len(set(model.requests[-1].texts("user"))) == 5, "each message has its own time"
    for before, after in itertools.pairwise(model.requests):
        assert after.body["tools"] == before.body["tools"]
        assert after.body["messages"][: len(before.body["messages"])] == before.body["messages"]
