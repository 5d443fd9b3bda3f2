"""Ollama's /api/chat, with requests and lines checked against its SDK's types."""

import json

from ollama import ChatResponse, Message, Options
from ollama._types import ChatRequest

from tests.support.fake_model_apis import completions
from tests.support.fake_model_apis.common import bearer, check_image, only_keys, require

CONTENT_TYPE = "application/x-ndjson"
# The server takes these, though the SDK has no field for them.
_NEWER_PARAMETERS = {"truncate", "shift"}
_NEWER_OPTIONS = {"min_p"}

credential, turns, tool_names = bearer, completions.turns, completions.tool_names


def error(_status, message):
    return {"error": message}


def overflow(_tokens, _window):
    return error(400, "the input length exceeds the context length")


def check(request, _signatures):
    body = request.body
    only_keys(body, {*ChatRequest.model_fields, *_NEWER_PARAMETERS}, "the request")
    only_keys(body.get("options", {}), {*Options.model_fields, *_NEWER_OPTIONS}, "options")
    ChatRequest.model_validate({name: value for name, value in body.items() if name != "messages"})
    Options.model_validate(body.get("options", {}), strict=True)
    require(not isinstance(body.get("think"), str) or "gpt-oss" in body["model"], "think value is not supported")
    unanswered = []
    for message in body["messages"]:
        only_keys(message, Message.model_fields, "a message")
        Message.model_validate({**message, "images": [{"value": image} for image in message.get("images", [])]})
        for image in message.get("images", []):
            check_image("image/png", image)
        if message["role"] == "tool":
            require(unanswered and unanswered.pop(0) == message["tool_name"], "a tool result answers no call")
        else:
            require(not unanswered, "a tool call has no result")
            unanswered = [call["function"]["name"] for call in message.get("tool_calls", [])]


def stream(request, reply, _signatures):
    if reply.reasoning:
        yield _line(request, {"thinking": reply.reasoning})
    for text in reply.deltas:
        yield _line(request, {"content": text})
    for name, arguments in reply.calls:
        yield _line(request, {"tool_calls": [{"function": {"name": name, "arguments": arguments}}]})
    counts = {"prompt_eval_count": request.tokens(reply), "eval_count": reply.output_tokens}
    yield _line(request, {}, done=True, done_reason="length" if reply.cut_short else "stop", **counts)


def _line(request, message, **ending):
    line = {"model": request.model, "message": {"role": "assistant", "content": "", **message}, "done": False, **ending}
    ChatResponse.model_validate(line)
    return json.dumps(line, ensure_ascii=False).encode() + b"\n"
