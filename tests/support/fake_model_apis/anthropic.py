"""Anthropic's Messages, with requests and events checked against its SDK's types."""

import re

from anthropic.types import ErrorResponse, RawMessageStreamEvent
from anthropic.types.message_create_params import MessageCreateParamsStreaming
from pydantic import TypeAdapter

from tests.support.fake_model_apis.common import (
    arguments_in_halves,
    bearer,
    check_image,
    check_tool_names,
    check_tool_schema,
    require,
    sign,
    sse,
    text_of,
)
from tests.support.fake_model_apis.sdk_types import check_params

CONTENT_TYPE = "text/event-stream"
_ERROR_TYPES = {400: "invalid_request_error", 401: "authentication_error", 429: "rate_limit_error"}
_VERSIONS = ("2023-06-01", "2026-10-21")
_events = TypeAdapter(RawMessageStreamEvent)


def credential(headers):
    return headers.get("x-api-key") or bearer(headers)


def error(status, message):
    body = {"type": "error", "error": {"type": _ERROR_TYPES.get(status, "api_error"), "message": message}}
    ErrorResponse.model_validate(body)
    return body


def overflow(tokens, window):
    return error(400, f"prompt is too long: {tokens} tokens > {window} maximum")


def turns(body):
    if "system" in body:
        yield "system", text_of(body["system"])
    for message in body["messages"]:
        for block in _blocks(message, "tool_result"):
            yield "tool", text_of(block["content"])
        if message["role"] == "assistant":
            yield "assistant", text_of(message["content"])
        else:
            yield from (("user", block["text"]) for block in _blocks(message, "text"))


def tool_names(body):
    return [tool["name"] for tool in body.get("tools", [])]


def _blocks(message, *kinds):
    content = message["content"]
    blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
    return [block for block in blocks if not kinds or block["type"] in kinds]


def check(request, signatures):
    body = request.body
    require(request.headers.get("anthropic-version") in _VERSIONS, "anthropic-version: header is required")
    # The SDK has dropped these two, which only the models up to 4.6 take.
    sampling = body.keys() & {"temperature", "top_p"}
    check_params({name: body[name] for name in body.keys() - sampling}, MessageCreateParamsStreaming)
    require(not sampling or re.search(r"-4-[0-6]", body["model"]), "`temperature` is deprecated for this model.")
    require(len(sampling) < 2, "`temperature` and `top_p` cannot both be specified for this model.")
    require(request.raw.count(b'"cache_control":') <= 4, "A maximum of 4 blocks with cache_control may be provided.")
    check_tool_names(tool_names(body))
    for tool in body.get("tools", []):
        check_tool_schema(tool["input_schema"])
    roles = [message["role"] for message in body["messages"]]
    require(roles == ["user", *["assistant", "user"] * (len(roles) // 2)], "messages: roles must alternate")
    for message in body["messages"]:
        _check_content(message, {signature[1:] for signature in signatures if signature[0] == body["model"]})
    _check_pairing(body["messages"])
    _check_thinking(body, sampling)


def _check_content(message, signed):
    blocks = _blocks(message)
    require(blocks, "all messages must have non-empty content")
    require(blocks[-1]["type"] != "thinking", "The final block in an assistant message cannot be `thinking`.")
    nested = [part for block in blocks if isinstance(block.get("content"), list) for part in block["content"]]
    for block in blocks + nested:
        if block["type"] == "text":
            require(block["text"].strip(), "text content blocks must contain non-whitespace text")
        elif block["type"] == "image":
            check_image(block["source"]["media_type"], block["source"]["data"])
        elif block["type"] == "thinking":
            require((block["signature"], block["thinking"]) in signed, "Invalid `signature` in `thinking` block")


def _check_pairing(messages):
    asked, every_id = [], []
    for message in messages:
        leading = [block.get("tool_use_id") for block in _blocks(message)[: len(asked)]]
        require(set(leading) == set(asked), "`tool_use` ids were found without `tool_result` blocks immediately after")
        require(len(_blocks(message, "tool_result")) == len(asked), "unexpected `tool_use_id` in `tool_result` blocks")
        asked = [block["id"] for block in _blocks(message, "tool_use")]
        every_id += asked
    require(len(set(every_id)) == len(every_id), "`tool_use` ids must be unique")
    require(all(re.fullmatch(r"[a-zA-Z0-9_-]+", call_id) for call_id in every_id), "tool_use.id: invalid pattern")


def _check_thinking(body, sampling):
    thinking = body.get("thinking", {"type": "disabled"})
    require(thinking["type"] == "disabled" or not sampling, "`temperature` may not be set when thinking is enabled.")
    if thinking["type"] != "enabled":
        return
    require(1024 <= thinking["budget_tokens"] < body["max_tokens"], "`max_tokens` must exceed `budget_tokens`.")
    opening = None
    for message in body["messages"][1::2]:
        opening = (opening or _blocks(message)[0]) if _blocks(message, "tool_use") else None
    require(not opening or "thinking" in opening["type"], "Expected `thinking` or `redacted_thinking`.")


def stream(request, reply, signatures):
    for event in _stream(request, reply, signatures):
        _events.validate_python(event)
        yield sse(event, event["type"])
        if event["type"] == "message_start":
            yield sse({"type": "ping"}, "ping")


def _stream(request, reply, signatures):
    usage = {
        "input_tokens": request.tokens(reply) - reply.cached_tokens,
        "cache_read_input_tokens": reply.cached_tokens,
        "output_tokens": 1,
    }
    message = {"id": f"msg_{request.number}", "type": "message", "role": "assistant", "model": request.model}
    yield {"type": "message_start", "message": {**message, "content": [], "usage": usage}}
    for index, (block, deltas) in enumerate(_content(request, reply, signatures)):
        yield {"type": "content_block_start", "index": index, "content_block": block}
        yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
        yield {"type": "content_block_stop", "index": index}
    reason = "max_tokens" if reply.cut_short else "tool_use" if reply.calls else "end_turn"
    yield {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": {"output_tokens": reply.output_tokens}}
    yield {"type": "message_stop"}


def _content(request, reply, signatures):
    if reply.reasoning:
        thought = {"type": "thinking_delta", "thinking": reply.reasoning}
        signature = {"type": "signature_delta", "signature": sign(request, signatures, reply.reasoning)}
        yield {"type": "thinking", "thinking": "", "signature": ""}, [thought, signature]
    if reply.deltas:
        yield {"type": "text", "text": ""}, [{"type": "text_delta", "text": text} for text in reply.deltas]
    for index, (name, arguments) in enumerate(reply.calls):
        block = {"type": "tool_use", "id": f"toolu_{request.number}_{index}", "name": name, "input": {}}
        yield block, [{"type": "input_json_delta", "partial_json": half} for half in arguments_in_halves(arguments)]
