import json

import pytest
from msgspec.structs import replace

from agentproc.protocol.messages import Image
from agentproc.protocol.models import ModelRefusal, ModelSpec, Sampling
from agentproc.providers.base import ModelError
from agentproc.providers.failures import from_refusal
from tests.providers.conversation import PIXEL, READ, model_of
from tests.support.fake_model import Reply

OVERFLOWS = [
    "This model's maximum context length is 8192 tokens. However, your messages resulted in 9000 tokens.",
    "Your input exceeds the context window of this model. Please adjust your input and try again.",
    "Input tokens exceed the configured limit of 272000 tokens. Your messages resulted in 300000 tokens.",
    "prompt is too long: 213462 tokens > 200000 maximum",
    "input length and `max_tokens` exceed context limit: 199759 + 8192 > 200000",
    "The input token count (1196265) exceeds the maximum number of tokens allowed (1048575).",
    "request (9000 tokens) exceeds the available context size (8192 tokens), try increasing it",
    "Context size has been exceeded.",
    "input (9000 tokens) is larger than the max context size (8192 tokens). skipping",
    "The number of tokens to keep from the initial prompt is greater than the context length.",
    "Trying to keep the first 5000 tokens when context the overflows. However, the model is loaded with context "
    "length of only 4096 tokens, which is not enough.",
    "the input length exceeds the context length",
    "prompt too long; exceeded max context length by 120 tokens",
    "The decoder prompt (length 9000) is longer than the maximum model length of 8192.",
    "'max_tokens' is too large: 4096. This model's maximum context length is 8192 tokens and your request has 5000",
    "This model's maximum prompt length is 131072 but the request contains 537812 tokens.",
    "Please reduce the length of the messages or completion.",
    "Prompt contains 40000 tokens and 0 draft tokens, too large for model with 32768 maximum context length",
    "Input is too long for requested model.",
    "Your request exceeded model token limit: 262144",
    "invalid params, context window exceeds limit",
    "prompt token count of 140000 exceeds the limit of 128000",
    "Range of input length should be [1, 30720]",
    "Input validation error: `inputs` tokens + `max_new_tokens` must be <= 4096.",
    "Requested tokens (5000) exceed context window of 4096",
    "Prompt exceeds max length",
    "Too many tokens in the request",
    "context_length_exceeded",
    "上下文长度超出限制",
]


def failure(status, body):
    return from_refusal(ModelRefusal(status, body if isinstance(body, bytes) else json.dumps(body).encode()))


@pytest.mark.parametrize("message", OVERFLOWS)
def test_an_overflow_however_it_is_worded_and_wrapped(message):
    upstream = {"error": {"message": "Provider returned error", "metadata": {"raw": message}}}
    bodies = [{"error": {"message": message}}, {"error": message}, {"detail": message}, upstream, message.encode()]
    assert {failure(status, body).kind for body in bodies for status in (400, 422, 500)} == {"overflow"}


@pytest.mark.parametrize(
    ("status", "error", "kind"),
    [
        (413, {"message": "Request Entity Too Large"}, "overflow"),
        (413, {"message": "Request too large for model on tokens per minute (TPM): Limit 6000"}, "rate_limit"),
        (429, {"message": "Request too large for gpt-4o. The input tokens must be reduced."}, "rate_limit"),
        (400, {"message": "Too many tokens, please wait before trying again."}, "rate_limit"),
        (429, {"message": "You exceeded your current quota.", "code": "insufficient_quota"}, "billing"),
        (
            429,
            {"message": "You exceeded your current quota, please check your plan and billing details."},
            "rate_limit",
        ),
        (400, {"message": "Your credit balance is too low to access the Anthropic API."}, "billing"),
        (400, {"message": "API key not valid. Please pass a valid API key."}, "auth"),
        (401, {"message": "Too many requests with a wrong key"}, "auth"),
        (404, {"message": 'model "x" not found, try pulling it first'}, "not_found"),
        (529, {"type": "overloaded_error", "message": "Overloaded"}, "server"),
        (500, {"message": "Post http://127.0.0.1/completion: context deadline exceeded"}, "server"),
        (500, {"message": "deadline exceeded: context canceled"}, "server"),
        (
            400,
            {"message": "max_tokens: 90000 > 64000, which is the maximum allowed number of output tokens"},
            "invalid",
        ),
    ],
)
def test_what_only_resembles_an_overflow_and_other_kinds(status, error, kind):
    assert failure(status, {"error": error}).kind == kind


@pytest.mark.parametrize(
    ("body", "line"),
    [
        (b"<html>\r\n<h1>Bad\r\nGateway</h1></html>", "Bad Gateway (HTTP 502)."),
        (b"", "no reason given (HTTP 502)."),
        (b'[{"error": {"message": "half \\ud83d"}}]', "half ? (HTTP 502)."),
        (b"x" * 100_000, "x" * 500 + " (HTTP 502)."),
    ],
    ids=["page", "empty", "surrogate", "long"],
)
def test_any_body_makes_one_short_line(body, line):
    assert str(failure(502, body)) == line


def test_a_redirect_names_the_setting_that_mends_it():
    assert "baseUrl" in str(failure(307, {"error": ""}))


async def test_pauses_double_and_then_the_error_names_the_model(chat, fake, pauses):
    fake.responder = lambda _: Reply("Broken", status=503)
    with pytest.raises(ModelError) as raised:
        await chat.say()
    assert str(raised.value) == "openai-completions/gpt-5: Broken (HTTP 503)."
    assert pauses == pytest.approx([0.5, 1, 2], rel=0.25)
    assert len({request.raw for request in fake.requests}) == 1


@pytest.mark.parametrize(
    "reply",
    [
        Reply("Overloaded", status=529),
        Reply("This model is currently experiencing high demand.", status=503),
        Reply("Loading model", status=503),
        Reply("qwen/qwen3:free is temporarily rate-limited upstream.", status=429),
        Reply(body='data: {"error": {"type": "overloaded_error"}}\n\n'),
    ],
)
async def test_an_overload_gets_a_minute(chat, fake, pauses, reply):
    fake.responder = lambda _: reply
    with pytest.raises(ModelError):
        await chat.say()
    assert pauses == pytest.approx([1, 4, 10, 15, 30], rel=0.25)


@pytest.mark.parametrize(
    ("words", "seconds"),
    [
        ("Please try again in 11 s.", 11),
        ("Please try again in 11.054s. Visit our site", 11.054),
        ("Please try again in 20ms.", 0.02),
        ("Please try again in 0m26.5s. Need more?", 26.5),
        ("Please retry after 30 seconds.", 30),
        ("Try again in 1 minute", 60),
    ],
)
async def test_a_wait_that_a_stream_names_is_taken(chat, fake, pauses, words, seconds):
    chat.model = model_of("openai-responses")
    error = {"code": "rate_limit_exceeded", "message": f"Rate limit reached for gpt-5: Limit 30000. {words}"}
    event = {"type": "response.failed", "response": {"status": "failed", "error": error}}
    fake.script(Reply(body=f"data: {json.dumps(event)}\n\n"), "At last.")
    assert ((await chat.say()).text, pauses) == ("At last.", [pytest.approx(seconds)])


@pytest.mark.parametrize(
    ("limit", "quota", "waits"), [(0, "PerMinute", False), (20, "PerDay", False), (10, "PerMinute", True)]
)
async def test_a_quota_is_waited_for_only_if_it_comes_back_soon(chat, fake, pauses, limit, quota, waits):
    message = (
        "You exceeded your current quota, please check your plan and billing details. For more information on this "
        "error, head to: https://ai.google.dev/gemini-api/docs/rate-limits.\n* Quota exceeded for metric: "
        f"generativelanguage.googleapis.com/generate_content_free_tier_requests, limit: {limit}, model: gemini-3.1-pro"
    )
    details = [{"violations": [{"quotaId": f"GenerateRequests{quota}PerProject-FreeTier"}]}, {"retryDelay": "53s"}]
    body = {"error": {"code": 429, "message": message, "status": "RESOURCE_EXHAUSTED", "details": details}}
    fake.responder = lambda _: Reply(status=429, body=body)
    with pytest.raises(ModelError) as raised:
        await chat.say()
    assert (pauses, "Turn on billing" in str(raised.value)) == ([53] * 3 * waits, not waits)


async def test_a_call_that_groq_found_garbled_is_asked_for_again_whatever_it_said(chat, fake):
    error = {"message": "Failed to call a function.", "type": "invalid_request_error", "code": "tool_use_failed"}
    body = {"error": error | {"failed_generation": "<function=write>my credit balance; the prompt is too long"}}
    fake.script(Reply(status=400, body=body), Reply(body=f"data: {json.dumps(body)}\n\n"), "Done.")
    assert (await chat.say()).text == "Done."
    assert len({request.raw for request in fake.requests}) == 1


@pytest.mark.parametrize(
    "complaint",
    [
        "'tools' : maximum number of items is 128",
        "Invalid 'tools': array too long. Expected an array with maximum length 128, but got an array with length 131",
        "Maximum tools limit reached. 131 tools have been provided but the maximum is 128.",
    ],
)
async def test_tools_past_a_providers_limit_are_left_out_and_ours_stay(chat, fake, complaint, caplog):
    fake.script(Reply(complaint, status=400), "One.", "Two.")
    chat.tools = [*(replace(READ, name=f"home__t{len(complaint)}_{number}") for number in range(130)), READ]
    await chat.say()
    await chat.say()
    assert [len(request.tool_names) for request in fake.requests] == [131, 128, 128]
    assert "read" in fake.requests[-1].tool_names and "_129" in caplog.text


@pytest.mark.parametrize(("api", "field"), [("ollama", "think"), ("openai-completions", "reasoning_effort")])
async def test_a_model_that_cannot_think_answers_without(chat, fake, api, field):
    chat.model, chat.sampling = model_of(api, id="gemma3:4b", reasoning=True), Sampling("high")
    fake.script(Reply('"gemma3:4b" does not support thinking', status=400), "One.", "Two.")
    await chat.say()
    await chat.say()
    assert [field in request.body for request in fake.requests] == [True, False, False]


@pytest.mark.parametrize(
    ("reason", "kind"),
    [("TOO_MANY_TOOL_CALLS", "server"), ("MISSING_THOUGHT_SIGNATURE", "invalid"), ("IMAGE_SAFETY", "filtered")],
)
async def test_only_geminis_filters_are_called_filters(chat, fake, reason, kind):
    chat.model = model_of("google-generative-ai")
    fake.responder = lambda _: Reply(body=f"data: {json.dumps({'candidates': [{'finishReason': reason}]})}\n\n")
    with pytest.raises(ModelError, match=reason) as raised:
        await chat.say()
    assert raised.value.kind == kind


async def test_retry_after_is_honoured(chat, fake, pauses):
    google = {"error": {"details": [{"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "34s"}]}}
    fake.script(Reply(status=429, headers={"Retry-After": 7}), Reply(status=429, body=google), "At last.")
    assert ((await chat.say()).text, pauses) == ("At last.", [7, 34])


@pytest.mark.parametrize(
    "reply", [Reply(status=429, headers={"Retry-After": 3600}), Reply(status=401), Reply(status=400)]
)
async def test_what_waiting_would_not_mend_fails_at_once(chat, fake, pauses, reply):
    fake.script(reply)
    with pytest.raises(ModelError):
        await chat.say()
    assert (len(fake.requests), pauses) == (1, [])


async def test_text_that_was_shown_is_never_asked_for_again(chat, fake):
    fake.script(Reply(["One ", "two."], cut_after=2))
    with pytest.raises(ModelError) as raised:
        await chat.say(live=True)
    assert (raised.value.kind, raised.value.partial, len(fake.requests)) == ("network", "One ", 1)


async def test_thinking_that_was_shown_does_not_prevent_a_retry(chat, fake):
    fake.script(Reply("Lost.", reasoning="Hm.", cut_after=2), "Found.")
    assert (await chat.say(live=True)).text == "Found."


async def test_an_unknown_protocol_names_the_known_ones(chat):
    chat.model = ModelSpec("aws", "nova", "bedrock-converse-stream")
    with pytest.raises(ModelError, match=r"'bedrock-converse-stream' is not supported.*openai-completions"):
        await chat.say()


async def test_an_outage_that_happens_to_mention_images_costs_none(chat, fake):
    chat.model = model_of(id="llama-vision", images=True)
    fake.script(Reply("The image service is overloaded", status=503), Reply("llama-vision is invalid", status=400))
    with pytest.raises(ModelError):
        await chat.say([Image(PIXEL, "image/png")])
    await chat.say()
    assert [PIXEL.encode() in request.raw for request in fake.requests] == [True, True, True]


async def test_a_request_too_large_to_send_is_an_overflow(chat, fake, monkeypatch):
    monkeypatch.setattr("agentproc.providers.completion.MAX_REQUEST_BYTES", 1 << 20)
    with pytest.raises(ModelError, match="over the limit of 1 MiB") as raised:
        await chat.say("x" * (1 << 20))
    assert (raised.value.kind, fake.requests) == ("overflow", [])


async def test_a_param_of_the_wrong_type_is_named(chat):
    chat.model = model_of(params={"temperature": "warm"})
    with pytest.raises(ModelError, match=r"a value in its params is wrong.*temperature"):
        await chat.say()


async def test_a_whole_reply_counts_though_the_server_never_hangs_up(chat, fake, monkeypatch):
    monkeypatch.setattr("agentproc.providers.completion._LINGER_SECONDS", 0)
    fake.script(Reply("Whole.", stall_after=5))
    assert (await chat.say()).text == "Whole."


async def test_a_wait_too_long_to_take_is_passed_on_to_the_user(chat, fake):
    fake.script(Reply(status=429, headers={"Retry-After": 3600}))
    with pytest.raises(ModelError, match="Try again in 60 min"):
        await chat.say()
