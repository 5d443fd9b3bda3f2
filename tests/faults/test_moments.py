"""Faults at the moments that chance would seldom hit."""

import os
import signal
import threading

import pytest

from supervisor.channels.requests import REPEAT_MARK
from tests.support.fake_model import Reply
from tests.support.gateway import eventually

PARKED = "set aside unanswered"


def test_killed_during_a_tool_and_just_before_the_send(telegram):
    gateway, api, workspace = telegram.gateway, telegram.network.api, telegram.gateway.home.workspace
    telegram.start(commands={"ownerAllowFrom": [telegram.network.id_of("alice")]})
    gateway.model.script(Reply(calls=[("exec", {"command": "echo ran >> ran.txt; sleep 600"})]), "All done")
    api.faults["sendMessage"].append(held := threading.Event())
    telegram.say("alice", "do it")
    eventually((workspace / "ran.txt").exists, "the tool")
    gateway.stop(signal.SIGKILL)
    gateway.start()
    eventually(lambda: api.called("sendMessage"), "the send")
    gateway.stop(signal.SIGKILL)
    held.set()
    gateway.start()
    telegram.settle()
    assert telegram.texts() == [f"{REPEAT_MARK}\nAll done"]
    assert (workspace / "ran.txt").read_text() == "ran\n"
    assert "outcome unknown" in gateway.model.requests[1].tool_results[0]
    assert len(gateway.model.requests) == 2


def test_a_message_that_keeps_crashing_is_parked_and_its_sender_told(telegram):
    gateway, never = telegram.gateway, threading.Event()
    telegram.start()
    gateway.model.script(*[Reply("late", gate=never)] * 3)
    telegram.say("alice", "/new poison")
    for attempt, victim in enumerate(("agent", "supervisor", "agent"), 1):
        assert gateway.model.wait_for_requests(attempt).last_text.endswith("poison")
        if victim == "agent":
            os.kill(gateway.agent()["pid"], signal.SIGKILL)
        else:
            telegram.say("bob", "/whoami")  # whose commit follows the one that counts this start
            eventually(lambda: telegram.texts("bob"))
            gateway.stop(signal.SIGKILL)
            gateway.start()
    telegram.wait_for(PARKED)
    telegram.ask("next", "Fine again")
    assert len(telegram.texts()) == 2
    assert len(gateway.home.transcripts()) == 1


def test_an_outage_delays_answers_and_keeps_their_order(telegram):
    api, gate = telegram.network.api, threading.Event()
    telegram.start(messages={"queue": {"mode": "followup"}})
    telegram.model.script(Reply("first", gate=gate), "second")
    telegram.say("alice", "one")
    telegram.say("alice", "two")
    eventually(lambda: not api.updates, "the acknowledgement")
    api.stop()
    assert telegram.wait_for_state("connecting")["reason"]
    gate.set()
    eventually(lambda: telegram.status()["unsent"] == 2, "both answers")
    assert telegram.gateway.stop() == 0
    telegram.gateway.start()
    api.start()
    telegram.wait_for("second")
    assert telegram.texts() == ["first", "second"]


@pytest.mark.shared_gateway
def test_a_stream_that_a_crash_cut_off_is_marked_when_it_comes_again(telegram):
    defaults = {"blockStreamingDefault": "on", "blockStreamingChunk": {"minChars": 5}}
    telegram.start(agents={"defaults": defaults})
    look = Reply("Let me look.", calls=[("read", {"path": "AGENTS.md"})])
    telegram.model.script(look, Reply(["First part.\n\n", "Second", "."], stall_after=3), "Once more, whole.")
    telegram.say("alice", "go")
    telegram.wait_for("First part.")
    os.kill(telegram.gateway.agent()["pid"], signal.SIGKILL)
    telegram.wait_for("whole")
    assert telegram.texts() == ["Let me look.", "First part.", f"{REPEAT_MARK}\nOnce more, whole."]


def steer(telegram, then, **how):
    """Start a run, and have a second message join it ahead of the model's reply `then`."""
    telegram.model.script(Reply(calls=[("read", {"path": "AGENTS.md"})], gate=(go := threading.Event())), then)
    telegram.say("alice", "first")
    telegram.model.wait_for_requests(1)
    telegram.say("alice", "second", **how)
    eventually(lambda: telegram.gateway.agent()["queued"], "the second message")
    go.set()
    assert "second" in telegram.model.wait_for_requests(2).last_text


def test_a_message_that_a_resumed_run_answered_is_not_answered_again_when_its_file_comes_late(telegram):
    telegram.start()
    steer(telegram, Reply("late", gate=threading.Event()), file=("notes.txt", "text/plain", b"notes"))
    telegram.gateway.stop(signal.SIGKILL)
    telegram.network.api.faults["getFile"].append(download := threading.Event())
    telegram.model.script("To both")
    telegram.gateway.start()
    telegram.wait_for("To both")
    download.set()
    telegram.ask("third", "To the third")
    assert telegram.texts() == ["To both", "To the third"]


@pytest.mark.shared_gateway
def test_messages_that_fail_together_get_one_notice_that_counts_them(telegram):
    telegram.start()
    steer(telegram, Reply("no such thing", status=400))
    telegram.wait_for("2 of your messages could not be answered")
    telegram.settle()
    assert len(telegram.texts()) == 1


def test_a_hung_worker_is_replaced(telegram):
    telegram.start(clawherd={"hangSeconds": 3})
    os.kill(telegram.status()["pid"], signal.SIGSTOP)
    telegram.ask("anyone there?", "Yes")
    assert telegram.status()["reason"] == "it stopped answering"
