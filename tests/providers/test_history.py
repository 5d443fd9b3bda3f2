"""Whatever a transcript holds, the request made from it is one that the provider accepts."""

import json
from pathlib import Path

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agentproc.protocol.messages import (
    AssistantMessage,
    Image,
    Message,
    Text,
    Thinking,
    ToolCall,
    ToolResultMessage,
    Usage,
    UserMessage,
)
from agentproc.protocol.models import Sampling
from agentproc.providers.base import Prompt
from agentproc.providers.request import RequestEncoder
from agentproc.providers.wires import completions
from tests.providers.conversation import PIXEL, PROTOCOLS, READ, in_context, model_of, refusal_of, request_for

texts = st.builds(Text, st.sampled_from(["", " \n", "Grüße"]))
parts = st.lists(texts | st.builds(Image, st.just(PIXEL), st.sampled_from(["image/png", "image/heic"])), max_size=2)
ids = st.sampled_from(["", "call_0", "call_1", "call_0|fc_1", "functions.read:0", "x" * 80])
calls = st.builds(ToolCall, ids, st.sampled_from(["read", "", "a b"]), st.just({}), st.none())
thoughts = st.builds(Thinking, st.just("Hm."), st.none())


def assistant(content, stop_reason="stop", model=None):
    written_by = (model.api, model.provider, model.id) if model else ("other",) * 3
    return AssistantMessage(content, *written_by, Usage(), stop_reason, 1)


def transcripts(model):
    content = st.lists(texts | calls | thoughts, max_size=4)
    return st.lists(
        st.builds(UserMessage, parts | st.just(""), st.just(1))
        | st.builds(assistant, content, st.sampled_from(["stop", "error"]), st.sampled_from([None, model]))
        | st.builds(ToolResultMessage, ids, st.just("read"), parts, st.booleans(), st.just(1)),
        max_size=10,
    )


@pytest.mark.parametrize("api", PROTOCOLS)
@settings(max_examples=60)
@given(data=st.data())
def test_any_transcript_is_accepted_and_the_cache_never_changes_the_request(api, data):
    model = model_of(api, images=True, reasoning=True)
    first, second = data.draw(transcripts(model)), data.draw(transcripts(model))
    encoder = RequestEncoder(model)
    for messages in (first, first + second, first[:-1] + second, first[:-1], second):
        prompt = Prompt("Be brief.", [READ], in_context(messages), sampling=Sampling("low"))
        body = encoder.encode(prompt)
        assert body == RequestEncoder(model).encode(prompt)
        assert refusal_of(model, body) is None


def test_finished_rounds_are_not_encoded_again(monkeypatch):
    messages = [UserMessage("Hi", 1), assistant([Text("Hello")])] * 500 + [UserMessage("Hi", 1)]
    prompt, model = Prompt("", [], messages), model_of()
    RequestEncoder.of(model, prompt).encode(prompt)
    encoded, encode_round = [], completions.encode_round
    monkeypatch.setattr(completions, "encode_round", lambda *args: encoded.append(args) or encode_round(*args))
    messages += messages[1:3]
    assert len(json.loads(RequestEncoder.of(model, prompt).encode(prompt))["messages"]) == 1003
    assert len(encoded) == 2


def test_each_result_stays_with_its_call_when_ids_clash_or_arrive_out_of_order():
    def result(call_id, text):
        return ToolResultMessage(call_id, "read", [Text(text)], False, 1)

    def calling(*pairs):
        return assistant([ToolCall(call_id, "read", {"path": path}) for call_id, path in pairs])

    messages = [UserMessage("Hi", 1), calling(("0", "a"), ("1", "b")), result("1", "b"), UserMessage("Quick!", 1)]
    messages += [result("0", "a"), result("9", "orphan"), calling(("0", "c"), ("2", "d")), result("0", "c")]
    sent = request_for(model_of(id="devstral-small"), messages)["messages"]
    paths = {c["id"]: json.loads(c["function"]["arguments"])["path"] for m in sent for c in m.get("tool_calls", [])}
    answers = {paths[m["tool_call_id"]]: m["content"] for m in sent if m["role"] == "tool"}
    assert answers == {"a": "a", "b": "b", "c": "c", "d": "interrupted, outcome unknown"}
    assert all(len(call_id) == 9 and call_id.isalnum() for call_id in paths)


@pytest.mark.parametrize("api", PROTOCOLS)
def test_transcripts_written_by_openclaw_are_accepted(api):
    files = sorted((Path(__file__).parents[1] / "data").rglob("state-2026.6/agents/*/sessions/*.jsonl*"))
    entries = [json.loads(line) for file in files for line in file.read_bytes().splitlines()]
    messages = msgspec.convert([entry["message"] for entry in entries if entry["type"] == "message"], list[Message])
    assert any(isinstance(message, ToolResultMessage) for message in messages)
    model = model_of(api)
    assert refusal_of(model, RequestEncoder(model).encode(Prompt("Be brief.", [READ], in_context(messages)))) is None
