"""Separates reasoning that a server leaves in the text, between tags, from the answer."""

import re
from collections.abc import Sequence
from typing import Protocol

from agentproc.protocol.messages import AssistantMessage, Message, Thinking
from agentproc.protocol.models import ModelSpec

_CLOSING_BY_OPENING = {
    **{f"<{name}>": f"</{name}>" for name in ("think", "thinking", "thought", "reasoning", "seed:think", "mm:think")},
    "<|channel>thought": "<channel|>",  # Gemma
    "[THINK]": "[/THINK]",  # Mistral
    "◁think▷": "◁/think▷",  # Kimi
    "<|begin_of_thought|>": "<|end_of_thought|>",
}
_CLOSINGS = tuple(_CLOSING_BY_OPENING.values())
# A model may close with another tag than it opened with, or only start its answer.
_ENDINGS = (*_CLOSINGS, "<final>")
_OPENING, _CLOSING, _ENDING = (
    re.compile("|".join(map(re.escape, tags))) for tags in (_CLOSING_BY_OPENING, _CLOSINGS, _ENDINGS)
)
_PARTS_OF_ENDINGS = sorted({tag[:length] for tag in _ENDINGS for length in range(1, len(tag))}, key=len, reverse=True)
_SPOKEN_OF = re.compile(r"[.,;:)]| [a-z]")
# The families whose chat templates write the opening tag for the model.
_STARTS_INSIDE_A_TAG = re.compile(r"\br1\b|qwq|think|nemotron|minimax-m|qwen3\.\d|glm-?[4-9]", re.IGNORECASE)


class Writer(Protocol):
    def write(self, text: str, *, thinking: bool = False) -> None: ...


class ThinkTags:
    """Only a tag that opens the reply counts, so an answer that talks about such tags is left whole."""

    def __init__(self, draft: Writer) -> None:
        self._draft = draft
        self._answering = False
        self._has_thought = False
        self._thinking = False
        self._leading_space: list[str] = []
        self._held = ""  # what may be the start of a tag

    def write(self, text: str) -> None:
        while text and not self._answering:
            text, self._held = self._held + text, ""
            text = self._inside(text) if self._thinking else self._before(text)
        self._draft.write(text)

    def flush(self) -> None:
        self._draft.write(self._held, thinking=self._thinking)
        self._held = ""

    def _before(self, text: str) -> str:
        start = text.lstrip()
        self._leading_space.append(text[: len(text) - len(start)])
        if opening := _OPENING.match(start):
            self._thinking = self._has_thought = True
            return start[opening.end() :]
        if any(opening.startswith(start) for opening in _CLOSING_BY_OPENING):
            self._held = start
            return ""
        self._answering = True
        return start if self._has_thought else "".join(self._leading_space) + start

    def _inside(self, text: str) -> str:
        if ending := _ENDING.search(text):
            self._thinking = False
            self._draft.write(text[: ending.start()], thinking=True)
            return text[ending.end() :]
        self._held = next(filter(text.endswith, _PARTS_OF_ENDINGS), "")
        self._draft.write(text.removesuffix(self._held), thinking=True)
        return ""


def unopened_closing(text: str) -> re.Match[str] | None:
    """The tag that ends reasoning which the chat template opened. One that an answer quotes or speaks of is none."""
    if not (closing := _CLOSING.search(text)):
        return None
    before = text[: closing.start()]
    line = before.rpartition("\n")[2]
    is_quoted = line.count("`") % 2 or before.count("```") % 2 or line.endswith(tuple("\"'“‘("))
    is_spoken_of = line.endswith(" ") and _SPOKEN_OF.match(text, closing.end())
    return None if is_quoted or is_spoken_of or _OPENING.search(before) else closing


def may_start_in_reasoning(model: ModelSpec, history: Sequence[Message]) -> bool:
    """Whether text cannot be streamed, since only a later tag may show that it was reasoning.

    The model's last reply is the best evidence, and its name the next best.
    """
    if model.api not in ("openai-completions", "ollama"):
        return False
    last = next((message for message in reversed(history) if isinstance(message, AssistantMessage)), None)
    if last and (last.provider, last.model) == (model.provider, model.id):
        return any(isinstance(block, Thinking) and not block.thinking_signature for block in last.content)
    return bool(_STARTS_INSIDE_A_TAG.search(model.id)) and model.provider != "embedded"
