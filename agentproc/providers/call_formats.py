"""The notations in which model families write a tool call, for when no server has parsed it."""

import json
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from agentproc.protocol.tools import ToolDefinition

# What a call can start with.
OPENINGS = (
    *("<tool_call>", "<tool_calls>", "<toolcall>", "<TOOLCALL>", "<function_call>", "<function_calls>"),
    *("<function=", '<invoke name="', "<minimax:tool_call>", "<seed:tool_call>", "[TOOL_CALLS]", "[tool:"),
    *("<|tool_call", "<|python_tag|>", "<｜tool▁call", "<｜DSML｜", "<|channel|>commentary to="),
    "<|start|>assistant<|channel|>commentary to=",
)

_WRAPPING = re.compile(
    r"""(?: \s | [,;] | \[/?TOOL_CALLS\] | <\|(?:python_tag|eom_id|eot_id|call|im_end)\|>
          | </?(?:minimax:|seed:|｜DSML｜)?(?:tool_?calls?|function_calls?)>
          | <[|｜]?/?tool[_▁]calls?(?:[_▁]section)?(?:[_▁](?:begin|end))?[|｜]?> )*""",
    re.VERBOSE | re.IGNORECASE,
)
_NAME = r"(?P<name>[\w.-]{1,128})"
# Qwen3-Coder and Llama; Claude's older form, MiniMax and DeepSeek; GLM.
_ELEMENT = re.compile(
    rf"(?:<function=|<(?:｜DSML｜)?invoke name=)\"?{_NAME}\"?>",
)
_ELEMENT_END = re.compile(r"\s*</(?:function|(?:｜DSML｜)?invoke|tool_call)>")
_PARAMETER = re.compile(
    r"\s*<(?:｜DSML｜)?parameter(?:=| name=)\"?([\w.-]+)[^<>]{0,40}>\n?(.*?)\n?</(?:｜DSML｜)?parameter>", re.DOTALL
)
_BARE_NAME = re.compile(rf"{_NAME}(?=\s*(?:<arg_key>|</tool_call>))")
_KEY_AND_VALUE = re.compile(r"\s*<arg_key>([^<>]+)</arg_key>\s*<arg_value>(.*?)</arg_value>", re.DOTALL)
# A name ahead of JSON arguments: Mistral, Kimi, DeepSeek and gpt-oss.
_NAME_THEN_JSON = re.compile(
    rf"""(?: \[tool: | (?:<\|start\|>assistant)?<\|channel\|>commentary[ ]to= )? {_NAME}
         (?: \] | \[ARGS\] | (?::\d+)?\s*<\|tool_call_argument_begin\|> | <｜tool▁sep｜>
           | [ ]?(?:<\|constrain\|>)?\w{{0,8}}<\|message\|> )? \s*(?=\{{)""",
    re.VERBOSE,
)
_GEMMA = re.compile(rf"call:{_NAME}(?P<arguments>\{{.*?\}})\s*(?=<tool_call\|>|\Z)", re.DOTALL)
_GEMMA_STRING_OR_KEY = re.compile(r'<\|"\|>(.*?)<\|"\|>|(?<=[{,])\s*([\w.-]+)(?=:)', re.DOTALL)
_NAME_IN_JSON = re.compile(rf"""["']name["']\s*:\s*["']{_NAME}""")
_CALL_KEYS = {"name", "arguments", "parameters", "args", "input", "type", "id"}

_decode_at = json.JSONDecoder(strict=False).raw_decode


class WrittenCall(NamedTuple):
    name: str
    arguments: str  # JSON, unless the model wrote it wrongly or was cut off


def read_calls(
    text: str, start: int, tools: Mapping[str, ToolDefinition], *, bare: bool = False
) -> tuple[list[WrittenCall], int]:
    """The calls that follow one another from `start`, and where they end. A broken one takes the rest of the text.

    `bare` says that the first is JSON with no markup around it.
    """
    calls: list[WrittenCall] = []
    end = start
    while True:
        wrapping = _WRAPPING.match(text, end)
        assert wrapping
        at = wrapping.end()
        # After a call, plain words must not pass for the name of another.
        marked = bool(wrapping[0].strip()) or text.startswith(OPENINGS, at)
        found = _json_calls(text, at, marked or (bare and '"arguments"' in text)) or (
            _tagged_call(text, at, tools) if marked else None
        )
        if not found:
            return calls, end + len(wrapping[0].rstrip())
        calls += found[0]
        end = found[1]


_Found = tuple[list[WrittenCall], int] | None


def _json_calls(text: str, at: int, marked: bool) -> _Found:
    if not text.startswith(("{", "["), at) or text.startswith("[tool:", at):
        return None
    try:
        value, end = _decode_at(text, at)
    except (ValueError, RecursionError):
        named = _NAME_IN_JSON.search(text, at) if marked else None
        return ([WrittenCall(named["name"], f"{text[at:]} …")], len(text)) if named else None
    if isinstance(value, dict):
        value = value.get("tool_calls", [value])
    calls = [_as_call(item) for item in value] if isinstance(value, list) else [None]
    return None if None in calls else (list(filter(None, calls)), end)


def _as_call(value: Any) -> WrittenCall | None:
    match value:
        case {"function": dict() as inner}:
            return _as_call(inner)
        case {"name": str() as name} if value.keys() <= _CALL_KEYS:
            keys = ("arguments", "parameters", "args", "input")
            given: Any = next((value[key] for key in keys if key in value), {})
            return WrittenCall(name, given if isinstance(given, str) else json.dumps(given))
    return None


def _tagged_call(text: str, at: int, tools: Mapping[str, ToolDefinition]) -> _Found:
    if head := _GEMMA.match(text, at):
        arguments = _GEMMA_STRING_OR_KEY.sub(lambda part: json.dumps(part[2] or part[1]), head["arguments"])
        return [WrittenCall(head["name"], arguments)], head.end()
    if head := _ELEMENT.match(text, at):
        return _element(text, head, _PARAMETER, tools)
    if head := _BARE_NAME.match(text, at):
        return _element(text, head, _KEY_AND_VALUE, tools)
    if head := _NAME_THEN_JSON.match(text, at):
        end = _end_of_json(text, head.end())
        return [WrittenCall(head["name"], text[head.end() : end])], end
    return None


def _element(text: str, head: re.Match[str], parameter: re.Pattern[str], tools: Mapping[str, ToolDefinition]) -> _Found:
    name, end = head["name"], head.end()
    if text[end : end + 16].lstrip().startswith("{"):
        end = _end_of_json(text, start := text.index("{", end))
        closing = _ELEMENT_END.match(text, end)
        return [WrittenCall(name, text[start:end])], closing.end() if closing else end
    schemas = tools[name].parameters.get("properties", {}) if name in tools else {}
    arguments = {}
    while found := parameter.match(text, end):
        arguments[found[1]], end = _typed(found[2], schemas.get(found[1])), found.end()
    if closing := _ELEMENT_END.match(text, end):
        return [WrittenCall(name, json.dumps(arguments))], closing.end()
    rest = text[end:].lstrip()
    # Some arguments may be missing, so it must not run.
    return ([WrittenCall(name, text[head.start() :])], len(text)) if arguments or rest[:1] in ("", "<") else None


def _typed(value: str, schema: Any) -> Any:
    """These notations write a string without quotes, so only the schema tells "12" from 12."""
    if isinstance(schema, dict) and schema.get("type") in ("integer", "number", "boolean", "object", "array"):
        try:
            return json.loads(value.lower() if schema["type"] == "boolean" else value, strict=False)
        except (ValueError, RecursionError):
            pass
    return value


def _end_of_json(text: str, start: int) -> int:
    try:
        return _decode_at(text, start)[1]
    except (ValueError, RecursionError):
        return len(text)
