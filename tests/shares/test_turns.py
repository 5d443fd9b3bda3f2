"""Slow work of one agent, or of one person, holds up nobody else's."""

import threading

from hypothesis import given
from hypothesis import strategies as st

from supervisor.base.shares import admit
from supervisor.features.schedule.requests import SaveJob
from tests.channels.conftest import telegram  # noqa: F401
from tests.support.fake_model import Reply
from tests.support.gateway import eventually

AGENTS = [{"id": "main"}, {"id": "family"}]
NOW = {"schedule": {"at": "0s"}, "sessionTarget": "isolated"}


@given(st.integers(1, 4), st.lists(st.sampled_from("abcde") | st.integers(0, 7)))
def test_limits_hold_and_nobody_waits_for_one_others_sake(limit, steps):
    """A letter is new work of that holder, and a number ends a piece that runs."""
    running, waiting = [], []
    for step in steps:
        if isinstance(step, str):
            waiting.append(step)
        elif running:
            running.pop(step % len(running))
        for holder in admit(limit, running, [(holder, holder) for holder in waiting]):
            waiting.remove(holder)
            running.append(holder)
        assert len(running) < 2 * limit and all(running.count(holder) <= limit for holder in running)
        assert not waiting or len(running) >= limit
        assert set(waiting) <= set(running) or len(set(running)) >= limit


def slow_or_quick(go):
    return lambda request: Reply("done", gate=go) if "slow" in request.last_text else "NO_REPLY"


def has_asked(model, text, count=1):
    eventually(lambda: sum(text in request.last_text for request in list(model.requests)) >= count, text)


def test_slow_jobs_and_subagents_hold_up_no_other_agent_or_person(telegram):  # noqa: F811
    defaults = {"subagents": {"maxChildrenPerAgent": 20}}
    owners = {"ownerAllowFrom": ["telegram:1001"]}
    gateway, model = telegram.gateway, telegram.model
    telegram.start(agents={"list": AGENTS, "defaults": defaults}, commands=owners, session={"dmScope": "per-peer"})
    model.responder = slow_or_quick(go := threading.Event())

    def call(person, *calls):
        model.script(Reply(calls=list(calls)))
        telegram.say(person, "please")
        eventually(lambda: not model.unused_replies)

    try:
        for _ in range(10):
            gateway.call(SaveJob(NOW | {"payload": {"message": "slow job"}}))
        has_asked(model, "slow job", 4)
        gateway.call(SaveJob(NOW | {"agentId": "family", "payload": {"message": "another agent's job"}}))
        has_asked(model, "another agent's job")
        gateway.later(gateway.say, "the owner's own chat")
        has_asked(model, "the owner's own chat")
        call("bob", ("cron", {"action": "add", "job": {"schedule": {"at": "1s"}, "payload": {"text": "bins out"}}}))
        eventually(lambda: any(r.last_role == "user" and "bins out" in r.last_text for r in list(model.requests)))
        telegram.wait_for("bins out", "bob")

        call("alice", *[("sessions_spawn", {"task": "slow task"})] * 10)
        has_asked(model, "[Subagent task]\nslow task", 8)
        eventually(lambda: any(len(r.tool_results) == 10 for r in list(model.requests)))  # or that takes Bob's reply
        call("bob", ("sessions_spawn", {"task": "Bob's task"}))
        has_asked(model, "[Subagent task]\nBob's task")
        model.script(Reply(calls=[("sessions_spawn", {"task": "another agent's task"})]))
        gateway.say("delegate", agent="family")
        has_asked(model, "[Subagent task]\nanother agent's task")
        asked = [request.last_text for request in list(model.requests) if request.last_role == "user"]
        assert [sum(text in each for each in asked) for text in ("slow job", "slow task")] == [4, 8]
    finally:
        go.set()
