import threading

import pytest

from tests.support.fake_model import Reply
from tests.support.gateway import eventually

pytestmark = pytest.mark.shared_gateway


class Busy:
    """A session whose turn is held at its first model call."""

    def __init__(self, gateway, reply):
        self.gateway = gateway
        self.go = reply.gate = threading.Event()
        gateway.model.script(reply)
        gateway.model.responder = lambda request: f"answer {request.number}"
        self.first = gateway.later(gateway.say, "first")
        self.held = gateway.model.wait_for_requests(1)

    def add(self, *texts):
        turns = []
        for text in texts:
            before = self.gateway.log.count("goes to")
            turns.append(self.gateway.later(self.gateway.say, text))
            eventually(lambda: self.gateway.log.count("goes to") > before)  # noqa: B023
        return turns


def working():
    return Reply(calls=[("exec", {"command": "echo one"}), ("exec", {"command": "echo two"})])


def start(gateway, **queue):
    return gateway.start({"messages": {"queue": {"debounceMs": 0, **queue}}})


def test_steering_joins_after_all_tool_results_once(gateway, model):
    busy = Busy(start(gateway), working())
    (correction,) = busy.add("rather-this")
    busy.go.set()
    assert (busy.first.result().answer, correction.result().kind) == ("answer 2", "merged")
    assert [role for role, _ in model.requests[1].turns[-3:]] == ["tool", "tool", "user"]
    assert (len(model.requests), model.requests[1].raw.count(b"rather-this")) == (2, 1)


def test_steering_that_comes_too_late_gets_its_own_turn(gateway):
    busy = Busy(start(gateway), Reply("done"))
    (late,) = busy.add("late")
    busy.go.set()
    assert (busy.first.result().answer, late.result().answer) == ("done", "answer 2")


def test_a_correction_passes_a_waiting_follow_up(gateway, model):
    busy = Busy(start(gateway, mode="followup"), working())
    later, correction = busy.add("afterwards", "/steer rather-this")
    busy.go.set()
    assert (correction.result().kind, later.result().answer) == ("merged", "answer 3")
    assert [(r.raw.count(b"rather-this"), r.raw.count(b"afterwards")) for r in model.requests[1:]] == [(1, 0), (1, 1)]


@pytest.mark.parametrize(("mode", "answers"), [("followup", ["answer 3", "answer 4"]), ("collect", ["answer 3", ""])])
def test_held_messages_get_a_turn_each_or_share_one(gateway, model, mode, answers):
    assert mode in start(gateway).say(f"/queue {mode}").text
    busy = Busy(gateway, working())
    turns = busy.add("second", "third")
    busy.go.set()
    assert [turn.result().answer for turn in turns] == answers
    assert "third" in model.requests[-1].last_text


def test_interrupt_replaces_the_running_turn(gateway):
    busy = Busy(start(gateway, mode="interrupt"), working())
    assert gateway.say("instead").answer == "answer 2"
    assert busy.first.result().kind == "stopped"


@pytest.mark.parametrize(
    ("drop", "kinds"),
    [
        ("new", ["answered", "answered", "dropped"]),
        ("old", ["dropped", "answered", "answered"]),
        ("summarize", ["answered", "answered", "answered"]),
    ],
)
def test_a_full_queue_follows_its_drop_policy(gateway, model, drop, kinds):
    busy = Busy(start(gateway, mode="followup", cap=2, drop=drop), Reply("done"))
    turns = busy.add("oldest " + "word " * 100 + "tail-end", "middle", "newest")
    busy.go.set()
    assert [turn.result().kind for turn in turns] == kinds
    assert (b"oldest" in model.requests[-1].raw) == (drop != "old")
    assert (b"tail-end" in model.requests[-1].raw) == (drop != "old")


def test_stop_ends_the_turn_and_what_waits(gateway):
    busy = Busy(start(gateway, mode="followup"), working())
    (waiting,) = busy.add("second")
    assert gateway.say("/stop").text == "Stopped."
    assert (busy.first.result().kind, waiting.result().kind) == ("stopped", "stopped")
    eventually(busy.held.abandoned.is_set)
    assert gateway.say("/stop").text == "Nothing was running."


def test_stop_during_a_command_leaves_a_session_that_the_provider_takes(gateway, home, model):
    start(gateway)
    model.script(Reply(calls=[("exec", {"command": "touch began; sleep 600"}), ("exec", {"command": "touch second"})]))
    turn = gateway.later(gateway.say, "work")
    eventually((home.workspace / "began").exists)
    gateway.say("/stop")
    assert turn.result().kind == "stopped"
    assert "next" in gateway.ask("next")
    assert len(model.requests[-1].tool_results) == 2
    assert not (home.workspace / "second").exists()


def test_http_callers_on_one_session_each_get_their_own_answer(gateway, home):
    start(gateway)
    turns = {number: gateway.later(gateway.ask, f"<{number}>") for number in range(30)}
    assert all(turn.result().endswith(f"<{number}>") for number, turn in turns.items())
    (transcript,) = home.transcripts()
    assert [entry["message"]["role"] for entry in transcript if "message" in entry] == ["user", "assistant"] * 30


def test_a_model_that_loops_is_stopped(gateway, model):
    start(gateway)
    model.responder = lambda _: Reply(calls=[("read", {"path": "nowhere.txt"})])
    assert "kept calling `read`" in gateway.error("go")
    assert len(model.requests) <= 20


def test_a_message_that_joined_a_turn_shares_its_failure(gateway, model):
    busy = Busy(start(gateway), working())
    model.script(Reply("no such thing", status=400))
    (correction,) = busy.add("rather-this")
    busy.go.set()
    assert correction.result() == busy.first.result()
    assert correction.result().kind == "failed"


def test_under_the_global_scope_no_two_agents_share_a_queue(gateway, home):
    binding = {"agentId": "family", "match": {"channel": "telegram"}}
    agents = {"list": [{"id": "main"}, {"id": "family"}]}
    busy = Busy(gateway.start({"session": {"scope": "global"}, "agents": agents, "bindings": [binding]}), Reply("one"))
    assert "goes to global" in gateway.log
    key = home.json("agents", "route", "--channel", "telegram")["sessionKey"]
    assert gateway.ask("meanwhile", agent="family", session=key) == "answer 2"
    assert len(home.transcripts("family")) == 1
    busy.go.set()
    assert busy.first.result().answer == "one"
