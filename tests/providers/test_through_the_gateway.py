"""Real turns: the HTTP API, the supervisor, the broker, an agent's process, its tools and its transcript."""

import itertools
import json

import pytest

from tests.providers.conversation import PROTOCOLS
from tests.support.fake_model import Reply

pytestmark = pytest.mark.shared_gateway

AT_ONCE = {"Retry-After": 0}


def name_of(api):
    return f"by-{api}"


def ref_of(api):
    return f"{name_of(api)}/{PROTOCOLS[api][0]}"


def provider(model, api, **settings):
    listed = {"id": PROTOCOLS[api][0], "name": api, "reasoning": True, "contextWindow": 32_768, "maxTokens": 8192}
    return {"baseUrl": model.base_url(api), "apiKey": model.key, "api": api, "models": [listed], **settings}


def with_every_protocol(model, primary, fallbacks=()):
    chain = {"primary": ref_of(primary), "fallbacks": [ref_of(api) for api in fallbacks]}
    providers = {name_of(api): provider(model, api) for api in PROTOCOLS}
    return {"models": {"providers": providers}, "agents": {"defaults": {"model": chain, "thinkingDefault": "low"}}}


def assistant_messages(home):
    (entries,) = home.transcripts()
    return [entry["message"] for entry in entries if entry.get("message", {}).get("role") == "assistant"]


@pytest.mark.own_gateway
def test_one_session_uses_a_tool_over_every_protocol_and_comes_back(gateway, model, home):
    order = [*PROTOCOLS, *PROTOCOLS]
    gateway.start(with_every_protocol(model, order[0]))
    for turn, api in enumerate(order):
        calls = [("write", {"path": "count.txt", "content": f"№ {turn}"}), ("read", {"path": "count.txt"})]
        model.script(Reply(calls=calls, reasoning="Hm."), lambda request: Reply(request.tool_results[-1]))
        assert f"№ {turn}" in gateway.ask("Count", headers={"x-openclaw-model": ref_of(api)})
    stored = assistant_messages(home)[::2]
    assert [message["api"] for message in stored] == order
    assert all(message["usage"]["output"] == 10 and message["content"][0]["thinking"] == "Hm." for message in stored)
    assert model.requests[-1].body["options"]["num_ctx"] == 32_768


def test_signed_thinking_survives_a_restart_and_a_signature_error(gateway, model):
    gateway.start(with_every_protocol(model, "anthropic-messages"))
    model.script(Reply("One.", reasoning="Hm."), "Two.", "Three.", "Four.")
    gateway.ask("1")
    gateway.stop()
    gateway.start().ask("2")
    model.signatures.clear()
    assert [gateway.ask("3"), gateway.ask("4")] == ["Three.", "Four."]
    assert "Invalid `signature`" in model.rejections.pop()
    assert [b'"signature"' in request.raw for request in model.requests] == [False, True, True, False, False]


def test_five_turns_repeat_their_prefix_byte_for_byte(gateway, model):
    gateway.start()
    for _ in range(5):
        gateway.use_tool("read", {"path": "AGENTS.md"})
    prefixes = [request.raw[: request.raw.rindex(b'}],"stream"')] for request in model.requests]
    assert all(after.startswith(before) for before, after in itertools.pairwise(prefixes))
    assert b'"tools"' in prefixes[0]


def test_passing_failures_are_retried_unseen(gateway, model, home):
    gateway.start()
    model.script(Reply(status=429, headers=AT_ONCE), Reply(status=503, headers=AT_ONCE), "Yes.")
    assert gateway.ask("Well?") == "Yes."
    model.script(Reply(["Half ", "a reply"], cut_after=2), "Whole.")
    assert gateway.ask("And?") == "Whole."
    assert [message["content"][0]["text"] for message in assistant_messages(home)] == ["Yes.", "Whole."]


def test_a_silent_stream_is_given_up_and_its_connection_closed(gateway, model):
    gateway.start({"models": {"providers": {"acme": {"timeoutSeconds": 1}}}})
    model.responder = lambda _: Reply("Never.", stall_after=1)
    assert "sent nothing but keep-alives for 1 s" in gateway.error("Hello?")
    assert [request.abandoned.wait(60) for request in model.requests] == [True, True]


@pytest.mark.parametrize("api", ["openai-completions", "anthropic-messages"])
def test_a_stream_that_breaks_in_a_call_runs_no_tool_and_leaves_the_session_usable(gateway, model, home, api):
    gateway.start(with_every_protocol(model, api))
    calls = [("write", {"path": "half.txt", "content": "x"})]
    model.script(Reply("Writing.", calls, cut_after=5 if api == "openai-completions" else 8), "Still here.")
    assert '"error"' in gateway.post("Write it", stream=True).text
    assert gateway.ask("Hello?") == "Still here."
    assert not (home.workspace / "half.txt").exists()


def test_a_chain_falls_back_across_protocols_in_the_middle_of_a_turn(gateway, model, home):
    chain = ["anthropic-messages", "openai-responses", "google-generative-ai"]
    gateway.start(with_every_protocol(model, chain[0], chain[1:]))
    model.script(Reply(calls=[("read", {"path": "AGENTS.md"})], reasoning="Hm."))
    model.responder = lambda request: "Gemini." if "gemini" in request.model else Reply(status=503, headers=AT_ONCE)
    assert gateway.ask("Read it") == "Gemini."
    assert [message["api"] for message in assistant_messages(home)] == [chain[0], chain[2]]
    assert len(model.requests[-1].tool_results) == 1


def test_a_call_past_a_bound_to_no_tool_or_cut_short_is_refused_on_our_side(gateway, model):
    gateway.start()
    schema = {"type": "object", "properties": {"text": {"type": "string", "maxLength": 65536}}}
    calls = [("note", {"text": "x" * 65537}), ("juggle", {}), ("write", '{"path":"a","cont')]
    model.script(Reply(calls=calls), "Too long, then.")
    tools = [{"type": "function", "function": {"name": "note", "parameters": schema}}]
    assert gateway.ask("Note this", tools=tools) == "Too long, then."
    assert "65536" not in json.dumps(model.requests[0].body["tools"])
    too_long, unknown, cut = model.requests[1].tool_results
    assert "at most 65536 characters" in too_long and "`juggle` is not available" in unknown and "send less" in cut


def test_a_content_filter_ends_the_turn_and_not_the_agent(gateway, model):
    gateway.start()
    pid = gateway.agent()["pid"]
    model.script(Reply(body={"choices": [{"finish_reason": "content_filter"}]}), Reply("content_policy", status=400))
    assert "withheld" in gateway.error("One") and "content_policy" in gateway.error("Two")
    assert gateway.use_tool("exec", {"command": "sleep 0.2; echo alive"}) == "alive"
    assert gateway.agent()["pid"] == pid
