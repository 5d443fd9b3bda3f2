"""The fakes are only worth trusting if the vendors' own clients work against them, and bad requests do not.

Each test imports its client, which at the top would hold up every worker for seconds.
"""

import json

import pytest

from agentproc.protocol.messages import Image, Text
from agentproc.protocol.models import Sampling
from tests.providers.conversation import PIXEL, PROTOCOLS, model_of, refusal_of
from tests.support.fake_model import Reply
from tests.support.fake_model_apis.sdk_types import check_params

HELLO = [{"role": "user", "content": "Hello"}]
ARGUMENTS = {"path": "x"}
REPLY = Reply("Looking.", [("read", ARGUMENTS)], reasoning="Hm.")


def test_openais_client(fake):
    import openai
    from openai.types.chat import ChatCompletionChunk

    fake.script(REPLY, REPLY)
    with openai.OpenAI(base_url=fake.url, api_key=fake.key) as client:
        options = {"stream": True, "stream_options": {"include_usage": True}}
        chunks = client.chat.completions.create(model="m", messages=HELLO, **options)
        assert [ChatCompletionChunk.model_validate(chunk.to_dict()) for chunk in chunks][-1].usage.total_tokens
        with client.responses.stream(model="m", input=HELLO) as stream:
            response = stream.get_final_response()
    assert (response.output_text, json.loads(response.output[-1].arguments)) == ("Looking.", ARGUMENTS)


def test_anthropics_client(fake):
    import anthropic

    fake.script(REPLY)
    client = anthropic.Anthropic(base_url=fake.origin, api_key=fake.key)
    with client, client.messages.stream(model="m", max_tokens=9, messages=HELLO) as stream:
        thinking, text, call = stream.get_final_message().content
    assert (thinking.thinking, text.text, call.input) == ("Hm.", "Looking.", ARGUMENTS)


def test_googles_client(fake):
    from google import genai

    fake.script(REPLY)
    options = {"base_url": fake.origin, "api_version": "v1beta"}
    with genai.Client(api_key=fake.key, vertexai=False, http_options=options) as client:
        _, text, call = client.models.generate_content_stream(model="m", contents="Hello")
    assert (text.text, call.function_calls[0].args) == ("Looking.", ARGUMENTS)


def test_ollamas_client(fake):
    import ollama

    fake.script(REPLY)
    client = ollama.Client(fake.origin, headers={"authorization": f"Bearer {fake.key}"})
    _, text, call, _ = client.chat("m", HELLO, stream=True)
    assert (text.message.content, call.message.tool_calls[0].function.arguments) == ("Looking.", ARGUMENTS)


async def test_our_completions_requests_have_the_sdks_types(chat, fake):
    from openai.types.chat.completion_create_params import CompletionCreateParamsStreaming

    compat = {"supportsStore": True, "supportsPromptCacheKey": True, "supportsDeveloperRole": True}
    chat.model = model_of(images=True, reasoning=True, compat=compat, params={"cacheRetention": "long"})
    chat.sampling = Sampling("high", 100, 0.5, 0.5, 0.1, 0.1, 7, ("END",))
    fake.script(Reply(calls=REPLY.calls))
    await chat.say([Text("Look"), Image(PIXEL, "image/png")])
    await chat.answer_calls(Image(PIXEL, "image/png"))
    assert len(fake.requests[1].body) == 16
    check_params(fake.requests[1].body, CompletionCreateParamsStreaming)


@pytest.mark.parametrize("api", PROTOCOLS)
async def test_a_fake_refuses_a_broken_request(chat, fake, api):
    chat.model = model_of(api)
    fake.script(Reply(calls=REPLY.calls))
    await chat.say()
    await chat.answer_calls()
    body = fake.requests[1].body
    key = next(key for key in ("messages", "input", "contents") if key in body)
    *earlier, call, result = body[key]
    broken = {
        "unknown field": {"colour": "red"},
        "unknown field in a message": {key: [*earlier, call, result | {"colour": "red"}]},
        "unanswered call": {key: [*earlier, call, earlier[-1]]},
        "orphan result": {key: [*earlier, result]},
    }
    assert refusal_of(chat.model, json.dumps(body).encode(), fake.signatures) is None
    for what, change in broken.items():
        assert refusal_of(chat.model, json.dumps(body | change).encode(), fake.signatures), what
