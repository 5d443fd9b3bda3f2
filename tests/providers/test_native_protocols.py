"""What is particular to Anthropic, Google, Ollama and OpenAI's Responses."""

import json

import pytest

from agentproc.protocol.messages import Text, Thinking
from agentproc.protocol.models import Sampling
from agentproc.providers.base import ModelError
from tests.providers.conversation import model_of, request_for
from tests.support.fake_model import Reply
from tests.support.fake_model_apis.common import sse

ANTHROPIC, GOOGLE, RESPONSES = "anthropic-messages", "google-generative-ai", "openai-responses"
ADAPTIVE = {"type": "adaptive", "display": "summarized"}


@pytest.mark.parametrize(
    ("model_id", "level", "thinking", "effort", "temperature"),
    [
        ("claude-sonnet-4-20250514", "off", {"type": "disabled"}, None, 0.5),
        ("claude-haiku-4-5", "low", {"type": "enabled", "budget_tokens": 2048}, None, None),
        ("claude-opus-4-1-20250805", "max", {"type": "enabled", "budget_tokens": 6144}, None, None),
        ("MiniMax-M2", "minimal", {"type": "enabled", "budget_tokens": 1024}, None, None),
        ("claude-sonnet-4-6", "xhigh", ADAPTIVE, "max", None),
        ("claude-opus-4-8", "xhigh", ADAPTIVE, "xhigh", None),
        ("claude-opus-4-8", "off", {"type": "disabled"}, None, None),
        ("claude-sonnet-5", "adaptive", ADAPTIVE, None, None),
        ("claude-fable-5", "off", None, "low", None),
        ("claude-opus-5-5", "off", None, "low", None),
        ("claude-haiku-5-5", "off", {"type": "disabled"}, None, None),
    ],
)
def test_each_generation_of_claude_thinks_in_its_own_terms(model_id, level, thinking, effort, temperature):
    request = request_for(model_of(ANTHROPIC, id=model_id, reasoning=True), sampling=Sampling(level, temperature=0.5))
    assert request.get("thinking") == thinking
    assert (request.get("output_config", {}).get("effort"), request.get("temperature")) == (effort, temperature)


@pytest.mark.parametrize(
    ("retention", "marker"),
    [(None, {"type": "ephemeral"}), ("long", {"type": "ephemeral", "ttl": "1h"}), ("none", None)],
)
async def test_anthropics_cache_markers_are_on_the_system_text_and_the_newest_message(chat, fake, retention, marker):
    chat.model = model_of(ANTHROPIC, params={"cacheRetention": retention})
    await chat.say()
    await chat.say()
    body = fake.requests[1].body
    blocks = [*body["system"], *(block for message in body["messages"] for block in message["content"])]
    assert [block.get("cache_control") for block in blocks] == [marker, None, None, marker]


async def test_anthropics_redacted_thinking_and_cache_writes(chat, fake):
    chat.model = model_of(ANTHROPIC)
    content = [{"type": "redacted_thinking", "data": "c2VjcmV0"}, {"type": "text", "text": "Hi"}]
    usage = {"input_tokens": 5, "cache_creation_input_tokens": 900, "output_tokens": 2}
    fake.script(Reply(body={"type": "message", "content": content, "usage": usage, "stop_reason": "end_turn"}))
    message = await chat.say()
    assert message.content == [Thinking("", "c2VjcmV0", redacted=True), Text("Hi")]
    assert (message.usage.input, message.usage.cache_write, message.usage.total_tokens) == (5, 900, 907)
    await chat.say()
    assert fake.requests[1].body["messages"][1]["content"] == content


@pytest.mark.parametrize(
    ("model_id", "level", "config"),
    [
        ("gemini-2.5-flash", "off", {"includeThoughts": False, "thinkingBudget": 0}),
        ("gemini-2.5-pro", "off", {"includeThoughts": False, "thinkingBudget": 128}),
        ("gemini-2.5-pro", "medium", {"includeThoughts": True, "thinkingBudget": 8192}),
        ("gemini-3-flash", "off", {"includeThoughts": False, "thinkingLevel": "MINIMAL"}),
        ("gemini-3.7-flash", "off", {"includeThoughts": False, "thinkingLevel": "LOW"}),
        ("gemini-flash-latest", "minimal", {"includeThoughts": True, "thinkingLevel": "LOW"}),
        ("gemini-3-pro", "medium", {"includeThoughts": True, "thinkingLevel": "HIGH"}),
        ("gemini-3.1-pro", "medium", {"includeThoughts": True, "thinkingLevel": "MEDIUM"}),
        ("gemma-4-31b-it", "low", {"includeThoughts": True, "thinkingLevel": "MINIMAL"}),
        ("gemini-3.1-pro", "adaptive", {"includeThoughts": True}),
    ],
)
def test_each_generation_of_gemini_thinks_in_its_own_terms(model_id, level, config):
    request = request_for(model_of(GOOGLE, id=model_id, reasoning=True), sampling=Sampling(level))
    assert request["generationConfig"] == {"thinkingConfig": config}


@pytest.mark.parametrize(
    ("model_id", "level", "effort"),
    [("gpt-5-pro", "low", "high"), ("gpt-5.5-pro", "low", "medium"), ("gpt-6-sol", "max", "max")],
)
def test_each_generation_of_gpt_gets_an_effort_that_it_has(model_id, level, effort):
    request = request_for(model_of(RESPONSES, id=model_id, reasoning=True), sampling=Sampling(level))
    assert request["reasoning"]["effort"] == effort


@pytest.mark.parametrize(
    ("api", "field", "complaint"),
    [
        (GOOGLE, b"thinkingLevel", "Thinking level LOW is not supported for this model."),
        (GOOGLE, b"thinkingLevel", "Thinking level is unsupported: THINKING_LEVEL_LOW"),
        (RESPONSES, b"effort", "Unsupported value: 'none' is not supported with the 'gpt-5.2' model."),
    ],
)
async def test_a_model_that_refuses_an_effort_keeps_its_own(chat, fake, api, field, complaint):
    chat.model = model_of(api, reasoning=True)
    fake.responder = lambda request: Reply(complaint, status=400) if field in request.raw else Reply("Fine.")
    assert [(await chat.say()).text, (await chat.say()).text] == ["Fine."] * 2
    assert [field in request.raw for request in fake.requests] == [True, False, False]


@pytest.mark.parametrize(
    ("api", "event", "kind"),
    [
        (GOOGLE, {"promptFeedback": {"blockReason": "PROHIBITED_CONTENT"}}, "filtered"),
        (GOOGLE, {"candidates": [{"finishReason": "SAFETY"}]}, "filtered"),
        (GOOGLE, {"candidates": [{"finishReason": "MALFORMED_FUNCTION_CALL"}]}, "server"),
        (ANTHROPIC, {"type": "message_delta", "delta": {"stop_reason": "refusal"}}, "filtered"),
        (ANTHROPIC, {"type": "message_delta", "delta": {"stop_reason": "model_context_window_exceeded"}}, "overflow"),
        (ANTHROPIC, {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}, "server"),
        (RESPONSES, {"type": "error", "code": "context_length_exceeded", "message": "No."}, "overflow"),
        (RESPONSES, {"type": "response.failed", "response": {"error": {"code": "rate_limit_exceeded"}}}, "rate_limit"),
    ],
)
async def test_endings_that_are_failures(chat, fake, api, event, kind):
    chat.model = model_of(api)
    fake.responder = lambda _: Reply(body=sse(event))
    with pytest.raises(ModelError) as raised:
        await chat.say()
    assert raised.value.kind == kind


async def test_responses_stores_nothing_and_returns_items_as_they_came(chat, fake):
    chat.model = model_of(RESPONSES, reasoning=True)
    fake.script(Reply("Looking.", [("read", {})], reasoning="Hm."))
    thinking, text, _ = (await chat.say()).content
    assert json.loads(thinking.thinking_signature)["id"] == "rs_1r"
    assert json.loads(text.text_signature) == {"v": 1, "id": "msg_1r", "phase": "commentary"}
    await chat.answer_calls()
    body = fake.requests[1].body
    assert (body["store"], body["include"]) == (False, ["reasoning.encrypted_content"])
    assert [item.get("id") for item in body["input"]] == [None, "rs_1r", "msg_1r", "fc_0_1r", None]
    assert body["input"][2]["phase"] == "commentary"


async def test_responses_from_a_server_that_does_not_stream(chat, fake):
    chat.model = model_of(RESPONSES)
    output = [{"type": "message", "content": [{"type": "output_text", "text": "Hi"}]}]
    output.append({"type": "function_call", "call_id": "c", "name": "read", "arguments": '{"path":"x"}'})
    fake.script(Reply(body={"object": "response", "status": "completed", "output": output, "error": None}))
    message = await chat.say()
    assert (message.text, message.tool_calls[0].arguments) == ("Hi", {"path": "x"})


def test_ollama_gets_our_context_window_and_its_own_options():
    params = {"keep_alive": "15m", "top_k": 20, "temperature": 0.6, "cacheRetention": "long", "think": True}
    request = request_for(model_of("ollama", context_window=32_768, max_tokens=900, params=params))
    assert request["options"] == {"num_ctx": 32_768, "top_k": 20, "temperature": 0.6, "num_predict": 900}
    assert (request["keep_alive"], request["truncate"], request["think"]) == ("15m", False, True)
