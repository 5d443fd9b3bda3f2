"""When a turn stops waiting for a model, and what it then says."""

import pytest

from tests.support.fake_model import Reply

pytestmark = pytest.mark.shared_gateway


def test_a_model_that_repeats_a_call_is_stopped(gateway, model):
    rules = {"usual": {}, "strict": {"criticalThreshold": 3}, "patient": {"enabled": False}}
    gateway.start({"agents": {"list": [{"id": name, "tools": {"loopDetection": rules[name]}} for name in rules]}})
    call = Reply(calls=[("read", {"path": "AGENTS.md"})])
    model.responder = lambda request: call if len(request.tool_results) < 22 else "Done"
    for agent, calls in (("usual", 20), ("strict", 3)):
        assert "kept calling `read`" in gateway.error("go", agent=agent)
        assert len(model.requests[-1].tool_results) == calls - 1
    assert gateway.ask("go", agent="patient") == "Done"


def test_a_fallback_does_not_wait_out_a_rate_limit_and_both_failures_are_told(gateway, model):
    gateway.start({"agents": {"defaults": {"model": {"fallbacks": ["acme/deep-2"]}}}})
    model.script(Reply("slow down", status=429, headers={"Retry-After": 30}), Reply("no such model", status=400))
    told = gateway.error("hi")
    assert [request.model for request in model.requests] == ["swift-1", "deep-2"]
    assert "slow down" in told and "no such model" in told
