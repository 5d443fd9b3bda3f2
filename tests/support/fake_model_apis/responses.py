"""OpenAI's Responses, with requests and events checked against its SDK's types."""

import itertools
import json

from openai.types.responses import ResponseStreamEvent
from openai.types.responses.response_create_params import ResponseCreateParamsStreaming
from pydantic import TypeAdapter

from tests.support.fake_model_apis.common import (
    arguments_in_halves,
    bearer,
    check_image_url,
    check_tool_names,
    check_tool_schema,
    require,
    sign,
    sse,
    text_of,
)
from tests.support.fake_model_apis.completions import error
from tests.support.fake_model_apis.sdk_types import check_params

CONTENT_TYPE = "text/event-stream"
_events = TypeAdapter(ResponseStreamEvent)

credential = bearer


def overflow(_tokens, _window):
    return error(400, "Your input exceeds the context window of this model.", "context_length_exceeded")


def turns(body):
    if "instructions" in body:
        yield "system", body["instructions"]
    for item in body["input"]:
        if "role" in item:
            yield item["role"], text_of(item["content"])
        elif "output" in item:
            yield "tool", text_of(item["output"])


def tool_names(body):
    return [tool["name"] for tool in body.get("tools", [])]


def check(request, signatures):
    body = request.body
    check_params(body, ResponseCreateParamsStreaming)
    require(body.get("max_output_tokens", 16) >= 16, "Invalid 'max_output_tokens': integer below minimum value.")
    thinks = body.get("reasoning", {}).get("effort", "none") != "none"
    require(not (thinks and "temperature" in body), "Unsupported parameter: 'temperature'.")
    check_tool_names(tool_names(body))
    for tool in body.get("tools", []):
        check_tool_schema(tool["parameters"])
    items = body["input"]
    for item in items:
        parts = item.get("content") or item.get("output")
        for part in parts if isinstance(parts, list) else []:
            if part["type"] == "input_image":
                check_image_url(part["image_url"])
    asked, answered = ([item["call_id"] for item in items if key in item] for key in ("arguments", "output"))
    require(sorted(asked) == sorted(set(answered)), "No tool output found for a function call, or no call for one.")
    require(all(0 < len(call_id) <= 64 for call_id in asked), "Invalid 'call_id': string too long.")
    _check_reasoning(items, {signature for model, signature, _ in signatures if model == body["model"]})


def _check_reasoning(items, signed):
    """An item's id ends in the number of its response, with `r` if that began with reasoning."""
    responses = set()
    for item, following in itertools.pairwise([*items, {}]):
        response = item.get("id", "").rpartition("_")[2]
        if item.get("type") == "reasoning":
            require("encrypted_content" in item, "Items are not persisted when `store` is set to false.")
            require(item["encrypted_content"] in signed, "The encrypted content could not be verified.")
            require(following.get("id", "").endswith(response), "'reasoning' lacks its required following item.")
            responses.add(response)
        require(not response.endswith("r") or response in responses, "An item lacks its required 'reasoning' item.")


def stream(request, reply, signatures):
    for number, event in enumerate(_stream(request, reply, signatures)):
        event["sequence_number"] = number
        _events.validate_python(event)
        yield sse(event, event["type"])


def _stream(request, reply, signatures):
    response = {"id": f"resp_{request.number}", "object": "response", "created_at": 1, "model": request.model}
    response |= {"output": [], "parallel_tool_calls": True, "tool_choice": "auto", "tools": [], "error": None}
    yield {"type": "response.created", "response": {**response, "status": "in_progress", "usage": None}}
    for index, (item, whole, deltas) in enumerate(_items(request, reply, signatures)):
        yield {"type": "response.output_item.added", "output_index": index, "item": item}
        yield from ({**delta, "output_index": index, "item_id": item["id"]} for delta in deltas)
        yield {"type": "response.output_item.done", "output_index": index, "item": item | whole}
        response["output"].append(item | whole)
    response["usage"] = {
        "input_tokens": request.tokens(reply),
        "input_tokens_details": {"cached_tokens": reply.cached_tokens, "cache_write_tokens": 0},
        "output_tokens": reply.output_tokens,
        "output_tokens_details": {"reasoning_tokens": 0},
        "total_tokens": request.tokens(reply) + reply.output_tokens,
    }
    status, details = ("incomplete", {"reason": "max_output_tokens"}) if reply.cut_short else ("completed", None)
    yield {"type": f"response.{status}", "response": {**response, "status": status, "incomplete_details": details}}


def _items(request, reply, signatures):
    """Each item as it starts, what it has gained when done, and the deltas between."""
    suffix = f"{request.number}r" if reply.reasoning else request.number
    if reply.reasoning:
        whole = {"summary": [{"type": "summary_text", "text": reply.reasoning}], "status": None}
        whole["encrypted_content"] = sign(request, signatures)
        delta = {"type": "response.reasoning_summary_text.delta", "summary_index": 0, "delta": reply.reasoning}
        yield {"type": "reasoning", "id": f"rs_{suffix}", "summary": []}, whole, [delta]
    if reply.deltas:
        item = {"type": "message", "id": f"msg_{suffix}", "role": "assistant", "status": "in_progress", "content": []}
        content = [{"type": "output_text", "text": "".join(reply.deltas), "annotations": []}]
        whole = {"content": content, "status": "completed", "phase": "commentary" if reply.calls else "final_answer"}
        delta = {"type": "response.output_text.delta", "content_index": 0, "logprobs": []}
        opening = {"type": "response.content_part.added", "content_index": 0, "part": content[0] | {"text": ""}}
        yield item, whole, [opening, *({**delta, "delta": text} for text in reply.deltas)]
    for index, (name, arguments) in enumerate(reply.calls):
        item = {"type": "function_call", "id": f"fc_{index}_{suffix}", "call_id": f"call_{request.number}_{index}"}
        whole = {"arguments": arguments if isinstance(arguments, str) else json.dumps(arguments)}
        deltas = [
            {"type": "response.function_call_arguments.delta", "delta": x} for x in arguments_in_halves(arguments)
        ]
        yield {**item, "name": name, "arguments": ""}, whole, deltas
