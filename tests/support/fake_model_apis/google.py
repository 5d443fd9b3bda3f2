"""The Gemini API, with requests and chunks checked against the types of Google's SDK, which refuse unknown fields."""

import json
import re

from google.genai import types

from tests.support.fake_model_apis.common import (
    check_image,
    check_tool_names,
    check_tool_schema,
    only_keys,
    require,
    sign,
    sse,
    text_of,
)

CONTENT_TYPE = "text/event-stream"
_STATUSES = {400: "INVALID_ARGUMENT", 401: "UNAUTHENTICATED", 429: "RESOURCE_EXHAUSTED"}
_UNCHECKED_SIGNATURE = "skip_thought_signature_validator"


def credential(headers):
    return headers.get("x-goog-api-key")


def error(status, message):
    return {"error": {"code": status, "message": message, "status": _STATUSES.get(status, "INTERNAL")}}


def overflow(tokens, window):
    return error(400, f"The input token count ({tokens}) exceeds the maximum number of tokens allowed ({window}).")


def turns(body):
    if "systemInstruction" in body:
        yield "system", text_of(body["systemInstruction"]["parts"])
    for content in body["contents"]:
        if content["role"] == "model":
            yield "assistant", text_of([part for part in content["parts"] if not part.get("thought")])
            continue
        for response in _each(content, "functionResponse"):
            yield "tool", "".join(response["response"].values())
        yield from (("user", text) for text in _each(content, "text"))


def _declarations(body):
    return [declaration for tool in body.get("tools", []) for declaration in tool["functionDeclarations"]]


def tool_names(body):
    return [declaration["name"] for declaration in _declarations(body)]


def _each(content, field):
    return [part[field] for part in content["parts"] if field in part]


def check(request, signatures):
    body = request.body
    require(re.fullmatch(r"/v1(beta)?/models/[^/:]+:streamGenerateContent\?alt=sse", request.path), "Unknown method.")
    only_keys(body, ["contents", "systemInstruction", "tools", "generationConfig"], "the request")
    types.GenerationConfig.model_validate(body.get("generationConfig", {}))
    types.Content.model_validate(body.get("systemInstruction", {}))
    for tool in body.get("tools", []):
        require(types.Tool.model_validate(tool).function_declarations, "tools[0].tool_type: required")
    check_tool_names(tool_names(body))
    for declaration in _declarations(body):
        check_tool_schema(declaration["parametersJsonSchema"])
    _check_thinking(body.get("generationConfig", {}).get("thinkingConfig", {}), request.model)
    roles = " ".join(content["role"] for content in body["contents"])
    require(re.fullmatch(r"user( user| model user)*", roles), "A model turn must stand between two user turns.")
    signed = {signature for model, signature, _ in signatures if model == request.model} | {_UNCHECKED_SIGNATURE}
    asked = []
    for content in body["contents"]:
        _check_content(content, request.model, signed)
        answered = [(response.get("id"), response["name"]) for response in _each(content, "functionResponse")]
        require(answered == asked, "The function response parts must match the function call parts.")
        require(len(answered) in (0, len(content["parts"])), "Requests ending with a model turn are not supported.")
        asked = [(call.get("id"), call["name"]) for call in _each(content, "functionCall")]


def _check_thinking(config, model):
    require("thinkingLevel" not in config or "gemini-2" not in model, "Thinking level is not supported.")
    require(config.get("thinkingLevel", "LOW") in [level.value for level in types.ThinkingLevel], "Invalid level.")
    if "pro" in model:
        require(config.get("thinkingBudget") != 0, "Budget 0 is invalid. This model only works in thinking mode.")
        require(config.get("thinkingLevel") != "MINIMAL", "Thinking level MINIMAL is not supported for this model.")


def _check_content(content, model, signed):
    require(types.Content.model_validate_json(json.dumps(content)).parts, "contents.parts must not be empty.")
    require(all(_each(content, "text")), "Unable to submit request because it must have a text parameter.")
    require(set(_each(content, "thoughtSignature")) <= signed, "Corrupted thought signature.")
    for image in _each(content, "inlineData"):
        check_image(image["mimeType"], image["data"])
    calls = [part for part in content["parts"] if "functionCall" in part]
    if calls and "gemini-3" in model:
        require("thoughtSignature" in calls[0], "Function call is missing a thought_signature in functionCall parts.")


def stream(request, reply, signatures):
    parts = [{"text": reply.reasoning, "thought": True}] if reply.reasoning else []
    parts += [{"text": text} for text in reply.deltas]
    ending = [{"functionCall": {"name": name, "args": arguments}} for name, arguments in reply.calls] or [{"text": ""}]
    ending[0]["thoughtSignature"] = sign(request, signatures)
    usage = {"promptTokenCount": request.tokens(reply)}
    for part in parts:
        yield _chunk(request, [part], usage)
    thoughts = reply.output_tokens // 2 if reply.reasoning else 0
    usage |= {"candidatesTokenCount": reply.output_tokens - thoughts, "thoughtsTokenCount": thoughts}
    usage["cachedContentTokenCount"] = reply.cached_tokens
    yield _chunk(request, ending, usage, finishReason="MAX_TOKENS" if reply.cut_short else "STOP")


def _chunk(request, parts, usage, **ending):
    candidate = {"content": {"role": "model", "parts": parts}, "index": 0, **ending}
    chunk = {"candidates": [candidate], "usageMetadata": usage, "responseId": f"response-{request.number}"}
    types.GenerateContentResponse.model_validate_json(json.dumps(chunk))
    return sse(chunk).replace(b"\n", b"\r\n")
