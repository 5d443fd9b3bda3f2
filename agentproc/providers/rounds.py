"""Puts a conversation, whichever models wrote it, in a shape that every provider accepts."""

import re
import zlib
from collections.abc import Container, Sequence

import msgspec
from msgspec.structs import replace

from agentproc.protocol.messages import (
    AssistantMessage,
    Image,
    Message,
    Text,
    Thinking,
    ToolCall,
    ToolResultMessage,
    UserMessage,
)
from agentproc.protocol.models import ModelSpec

_PORTABLE_ID = re.compile(r"[A-Za-z0-9_-]{1,40}")
_MISTRAL_ID = re.compile(r"[A-Za-z0-9]{9}")
_KIMI_ID = re.compile(r"functions\.[\w-]+:\d+")  # Kimi stops calling tools if its own ids are rewritten.
_IMAGE_TYPES = ("image/png", "image/jpeg", "image/webp", "image/gif")

Parts = list[Text | Image]


class Result(msgspec.Struct):
    call: ToolCall
    text: str
    images: list[Image]
    is_error: bool


class Round(msgspec.Struct):
    """What the model said, then a result for each of its calls, then what users said.

    Only a conversation's first round has nothing in `said`, and every round has a result or an input.
    No text is blank, call ids are unique, and signatures and thinking are this model's own.
    """

    said: list[Text | Thinking | ToolCall]
    results: list[Result]
    inputs: list[Parts]

    def said_with_signed_thinking(self) -> list[Text | Thinking | ToolCall]:
        """For protocols that verify thinking: they refuse it unsigned, or with nothing after it."""
        said = [block for block in self.said if not isinstance(block, Thinking) or block.thinking_signature]
        while said and isinstance(said[-1], Thinking):
            said.pop()
        return said

    def inputs_after_images(self) -> list[Parts]:
        """For protocols whose tool results hold only text: the results' images go first, as one more input."""
        images = [image for result in self.results for image in result.images]
        return [[Text("Images from the tool results above:"), *images], *self.inputs] if images else self.inputs


class Replay(msgspec.Struct, frozen=True):
    """What to send of a round."""

    model: ModelSpec
    reasoning: bool
    images: bool


def has_own_reasoning(message: AssistantMessage, model: ModelSpec) -> bool:
    return (message.api, message.provider, message.model) == (model.api, model.provider, model.id)


def build_round(messages: Sequence[Message], replay: Replay, used_ids: Container[str]) -> Round:
    """`messages` run from a reply, or from the start, up to the next reply."""
    round_ = Round([], [], [_input(message, replay) for message in messages if isinstance(message, UserMessage)])
    if messages and isinstance(opening := messages[0], AssistantMessage):
        results = [message for message in messages if isinstance(message, ToolResultMessage)]
        for block in _said(opening, replay):
            if isinstance(block, ToolCall):
                answer = _take_answer(results, block.id)
                block = _sendable_call(block, replay.model, used_ids, round_.results)
                round_.results.append(_result(block, answer, replay))
            round_.said.append(block)
    if not round_.results and not round_.inputs:
        round_.inputs.append([Text("(continue)")])
    if replay.model.tools_in_prompt:
        return round_
    compat = replay.model.compat
    return round_ if compat.get("supportsTools", True) and not compat.get("strictMessageKeys") else _as_prose(round_)


def text_of(blocks: Sequence[object], separator: str = "\n") -> str:
    return separator.join(block.text for block in blocks if isinstance(block, Text))


def _said(message: AssistantMessage, replay: Replay) -> list[Text | Thinking | ToolCall]:
    blocks = [block for block in message.content if not isinstance(block, Text) or block.text.strip()]
    if replay.reasoning and has_own_reasoning(message, replay.model):
        return blocks
    return [
        Text(block.text) if isinstance(block, Text) else ToolCall(block.id, block.name, block.arguments)
        for block in blocks
        if not isinstance(block, Thinking)
    ]


def _take_answer(results: list[ToolResultMessage], call_id: str) -> ToolResultMessage:
    return results.pop([result.tool_call_id for result in results].index(call_id))


def _sendable_call(call: ToolCall, model: ModelSpec, used_ids: Container[str], siblings: list[Result]) -> ToolCall:
    mistral = model.compat.get("requiresMistralToolIds") or re.search(r"[sx]tral", model.id)
    call_id = call.id.partition("|")[0]  # OpenClaw appends the item id of OpenAI's Responses.
    native = "kimi" in model.id.lower() and model.api == "openai-completions" and _KIMI_ID.fullmatch(call_id)
    valid = bool(native or (_MISTRAL_ID if mistral else _PORTABLE_ID).fullmatch(call_id))
    while not valid or call_id in used_ids or any(call_id == sibling.call.id for sibling in siblings):
        call_id, valid = f"c{zlib.crc32(call_id.encode()):08x}", True
    return replace(call, id=call_id, name=re.sub(r"[^A-Za-z0-9_-]", "_", call.name[:64]) or "unnamed")


def _result(call: ToolCall, answer: ToolResultMessage, replay: Replay) -> Result:
    parts = _parts(answer.content, replay)
    images = [part for part in parts if isinstance(part, Image)]
    return Result(call, text_of(parts) or ("(image)" if images else "(no output)"), images, answer.is_error)


def _input(message: UserMessage, replay: Replay) -> Parts:
    content: Parts = [Text(message.content)] if isinstance(message.content, str) else message.content
    parts = _parts(content, replay) or [Text("(empty message)")]
    if not message.preface:
        return parts
    if isinstance(parts[0], Text):
        return [Text(f"{message.preface}\n{parts[0].text}"), *parts[1:]]
    return [Text(message.preface), *parts]


def _parts(content: Parts, replay: Replay) -> Parts:
    parts: Parts = []
    for part in content:
        if isinstance(part, Image) and not (replay.images and part.mime_type in _IMAGE_TYPES and part.data):
            parts.append(Text("(an image that this model cannot view was left out)"))
        elif isinstance(part, Image) or part.text.strip():
            parts.append(part)
    return parts


def _as_prose(round_: Round) -> Round:
    """For a model that takes no tools, in a session where another has used them."""
    said: list[Text | Thinking | ToolCall] = [block for block in round_.said if isinstance(block, Text)]
    if round_.results and not said:
        said = [Text("One moment.")]
    reports: list[Parts] = [
        [Text(f"Result of {result.call.name} {result.call.arguments_json}:\n{result.text}")]
        for result in round_.results
    ]
    return Round(said, [], reports + round_.inputs)
