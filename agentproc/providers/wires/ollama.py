"""Ollama's own chat API. Unlike its imitation of OpenAI's, it lets a request set the size of the context."""

import msgspec

from agentproc.protocol.messages import Image, Thinking
from agentproc.protocol.models import ModelSpec, ThinkingLevel
from agentproc.providers import settings
from agentproc.providers.draft import Draft
from agentproc.providers.rounds import Round, text_of
from agentproc.providers.think_tags import ThinkTags
from agentproc.providers.wire import Json, Outline, present
from agentproc.providers.wires.completions import encode_tool as encode_tool

_PASSED_PARAMS = ("keep_alive", "format", "truncate", "shift")
_PASSED_OPTIONS = (
    *("num_predict", "num_keep", "num_batch", "num_gpu", "main_gpu", "num_thread", "use_mmap"),
    *("top_k", "min_p", "typical_p", "repeat_last_n", "repeat_penalty"),
)


def encode_round(round_: Round, model: ModelSpec) -> list[Json]:
    messages = [_assistant(round_)] if round_.said else []
    messages += [{"role": "tool", "tool_name": result.call.name, "content": result.text} for result in round_.results]
    for parts in round_.inputs_after_images():
        images = [part.data for part in parts if isinstance(part, Image)]
        messages.append(present(role="user", content=text_of(parts), images=images or None))
    return messages


def _assistant(round_: Round) -> Json:
    message: Json = {"role": "assistant", "content": text_of(round_.said, "")}
    if not round_.results:
        return message
    thinking = "".join(block.thinking for block in round_.said if isinstance(block, Thinking))
    calls = [{"function": {"name": result.call.name, "arguments": result.call.arguments}} for result in round_.results]
    return present(**message, thinking=thinking or None, tool_calls=calls)


def encode_request(outline: Outline) -> Json:
    model, sampling = outline.model, outline.sampling
    system = [{"role": "system", "content": outline.system}] if outline.system else []
    options = {
        # Left out, this is a few thousand tokens, whatever the model could hold and our budget assumes.
        "num_ctx": model.context_window,
        **settings.passed_params(model, _PASSED_OPTIONS),
        **present(num_predict=sampling.max_tokens),
        **settings.common_sampling(sampling),
    }
    request = present(
        model=model.id,
        tools=outline.tools,
        messages=[*system, *outline.earlier, *outline.latest],
        stream=True,
        think=_think(sampling.thinking, model),
        truncate=False,  # An overflow is then an error, which compaction answers, and not a silent loss of history.
        options=options,
    )
    return request | settings.passed_params(model, _PASSED_PARAMS)


def _think(level: ThinkingLevel, model: ModelSpec) -> bool | str | None:
    if level == "off":
        configured = settings.param(model, "think", "thinking")
        return configured if configured in (True, "low", "medium", "high") else False
    return settings.effort(level, model) if "gpt-oss" in model.id else True  # Other models take only on or off.


class _Function(msgspec.Struct):
    name: str = ""
    arguments: Json | str | None = None


class _Call(msgspec.Struct):
    function: _Function
    id: str | None = None


class _Message(msgspec.Struct):
    content: str | None = None
    thinking: str | None = None
    tool_calls: list[_Call] | None = None


class _Line(msgspec.Struct):
    message: _Message | None = None
    done: bool = False
    done_reason: str | None = None


class Parser:
    def __init__(self, draft: Draft) -> None:
        self._draft = draft
        self._tags = ThinkTags(draft)

    def read(self, event: Json) -> None:
        line = msgspec.convert(event, _Line)
        if message := line.message:
            self._draft.write(message.thinking, thinking=True)
            self._tags.write(message.content or "")
            for call in message.tool_calls or ():
                self._draft.begin_call(call.id, call.function.name).add_arguments(call.function.arguments)
        if line.done:
            self._draft.stop_reason = "length" if line.done_reason == "length" else "stop"

    def close(self) -> None:
        self._tags.flush()
