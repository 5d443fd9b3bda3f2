"""Google's Gemini API."""

import re

import msgspec

from agentproc.protocol.frames import FailureKind
from agentproc.protocol.messages import Image, Text, Thinking, ToolCall
from agentproc.protocol.models import ModelSpec, ThinkingLevel
from agentproc.protocol.tools import ToolDefinition
from agentproc.providers import settings
from agentproc.providers.base import ModelError
from agentproc.providers.draft import Draft
from agentproc.providers.rounds import Result, Round
from agentproc.providers.wire import Json, Outline, present

_BEFORE_GEMINI_3 = re.compile(r"gemini-[12]|gemma")
# The first that matches. Flash refuses `minimal` from 3.7 on, so it goes only to the models that are known to take it.
_EFFORTS_BY_MODEL = {
    r"gemma": ("minimal", "high"),
    r"gemini-3-pro": ("low", "high"),
    r"gemini-3(\.[1-6])?-flash": ("minimal", "low", "medium", "high"),
    r"": ("low", "medium", "high"),
}
# Gemini 3 refuses an unsigned call. Google provides this signature for calls that another model made.
_FOREIGN_SIGNATURE = "skip_thought_signature_validator"
_MIN_PRO_THINKING_TOKENS = 128
_FILTERS = re.compile(r"SAFETY|RECITATION|LANGUAGE|BLOCKLIST|PROHIBITED_CONTENT|SPII|ESCALATION|MODEL_ARMOR")
# Any other reason, such as `MALFORMED_FUNCTION_CALL` or `TOO_MANY_TOOL_CALLS`, is worth another try.
_FAILURE_KINDS: dict[str, FailureKind] = {"MISSING_THOUGHT_SIGNATURE": "invalid", "PUP_LIMITED_DISABLED": "auth"}


def encode_tool(tool: ToolDefinition) -> Json:
    # `parameters` takes only a subset of OpenAPI's schemas; this field takes JSON Schema.
    return {"name": tool.name, "description": tool.description, "parametersJsonSchema": tool.parameters}


def encode_round(round_: Round, model: ModelSpec) -> list[Json]:
    said = [_part(block) for block in round_.said_with_signed_thinking()]
    if round_.results and not _BEFORE_GEMINI_3.search(model.id):
        next(part for part in said if "functionCall" in part).setdefault("thoughtSignature", _FOREIGN_SIGNATURE)
    inputs = [_part(part) for parts in round_.inputs_after_images() for part in parts]
    # Gemini refuses text or an image in the same content as function responses.
    contents = (("model", said), ("user", [_result(result) for result in round_.results]), ("user", inputs))
    return [{"role": role, "parts": parts} for role, parts in contents if parts]


def _part(block: Text | Image | Thinking | ToolCall) -> Json:
    match block:
        case Text():
            return present(text=block.text, thoughtSignature=block.text_signature)
        case Image():
            return {"inlineData": {"mimeType": block.mime_type, "data": block.data}}
        case Thinking():
            return {"text": block.thinking, "thought": True, "thoughtSignature": block.thinking_signature}
    call = {"id": block.id, "name": block.name, "args": block.arguments}
    return present(functionCall=call, thoughtSignature=block.thought_signature)


def _result(result: Result) -> Json:
    response = {"error" if result.is_error else "output": result.text}
    return {"functionResponse": {"id": result.call.id, "name": result.call.name, "response": response}}


def encode_request(outline: Outline) -> Json:
    model, sampling = outline.model, outline.sampling
    generation = present(
        maxOutputTokens=sampling.max_tokens,
        temperature=sampling.temperature,
        topP=sampling.top_p,
        seed=sampling.seed,
        stopSequences=sampling.stop or None,
        thinkingConfig=_thinking(sampling.thinking, model) if model.reasoning else None,
    )
    return present(
        tools=outline.tools and [{"functionDeclarations": outline.tools}],
        systemInstruction={"parts": [{"text": outline.system}]} if outline.system else None,
        contents=[*outline.earlier, *outline.latest],
        generationConfig=generation or None,
    )


def _thinking(level: ThinkingLevel, model: ModelSpec) -> Json:
    """Pro models cannot stop thinking, nor can any from Gemini 3 on: `off` is the least that they allow."""
    config: Json = {"includeThoughts": level != "off"}
    if level == "adaptive":
        return config
    if re.search(r"gemini-[12]", model.id):
        least = _MIN_PRO_THINKING_TOKENS if "pro" in model.id else 0
        return config | {"thinkingBudget": least if level == "off" else settings.thinking_tokens(level)}
    efforts = next(efforts for pattern, efforts in _EFFORTS_BY_MODEL.items() if re.search(pattern, model.id))
    effort = settings.effort("minimal" if level == "off" else level, model, efforts)
    return config | present(thinkingLevel=effort and effort.upper())


class _Wire(msgspec.Struct, rename="camel"):
    pass


class _FunctionCall(_Wire):
    id: str | None = None
    name: str | None = None
    args: Json | None = None


class _Part(_Wire):
    text: str | None = None
    thought: bool | None = None
    thought_signature: str | None = None
    function_call: _FunctionCall | None = None


class _Content(_Wire):
    parts: list[_Part] = []


class _Candidate(_Wire):
    content: _Content | None = None
    finish_reason: str | None = None


class _Feedback(_Wire):
    block_reason: str | None = None


class _Chunk(_Wire):
    response_id: str | None = None
    candidates: list[_Candidate] = []
    prompt_feedback: _Feedback | None = None


class Parser:
    def __init__(self, draft: Draft) -> None:
        self._draft = draft

    def read(self, event: Json) -> None:
        chunk = msgspec.convert(event, _Chunk)
        self._draft.response_id = chunk.response_id or self._draft.response_id
        if chunk.prompt_feedback and (reason := chunk.prompt_feedback.block_reason):
            self._draft.stop_reason, self._draft.filtered_for = "stop", reason
        for candidate in chunk.candidates[:1]:
            for part in candidate.content.parts if candidate.content else ():
                self._add(part)
            if candidate.finish_reason:
                self._stop(candidate.finish_reason)

    def close(self) -> None:
        pass

    def _add(self, part: _Part) -> None:
        if called := part.function_call:
            call = self._draft.begin_call(called.id, called.name)
            call.add_arguments(called.args)
            call.signature = part.thought_signature
            return
        self._draft.write(part.text, thinking=bool(part.thought))
        if part.thought_signature:  # It may come in a last, empty part.
            self._draft.passage(thinking=bool(part.thought)).signature = part.thought_signature

    def _stop(self, reason: str) -> None:
        if reason in ("MAX_TOKENS", "CONTINUATION"):
            self._draft.stop_reason = "length"
        elif reason in ("STOP", "FINISH_REASON_UNSPECIFIED"):
            self._draft.stop_reason = "stop"
        elif _FILTERS.search(reason):
            self._draft.stop_reason, self._draft.filtered_for = "stop", reason
        else:
            raise ModelError(f"the reply ended with {reason}.", _FAILURE_KINDS.get(reason, "server"))
