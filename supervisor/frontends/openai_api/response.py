"""Writes a turn's outcome as a chat completion, whole or streamed."""

import secrets
import time
from typing import Any

import msgspec
import trio

from agentproc.protocol.frames import CallFailed
from agentproc.protocol.messages import Usage
from agentproc.protocol.reusable_event import ReusableEvent
from agentproc.protocol.turns import MessageEnded, Notice, TextDelta, TurnEvent
from supervisor.base.envelope import Outcome
from supervisor.base.visible_text import VisibleEvents
from supervisor.frontends.openai_api.request import ChatRequest
from supervisor.gateway.http.exchange import Exchange, HttpError
from supervisor.gateway.turns.run import AwaitedReply

_KEEP_ALIVE_SECONDS = 15
_MAX_UNSENT_CHARS = 32 * 1024 * 1024
_STATUS_BY_CAUSE = {
    "invalid": 400,
    "denied": 403,
    "budget": 429,
    "budget_again": 429,
    "rate_limit": 429,
    "unavailable": 503,
    "timeout": 504,
}


class WholeReply(AwaitedReply):
    def __init__(self, exchange: Exchange, request: ChatRequest) -> None:
        super().__init__()
        self._exchange = exchange
        self._request = request
        self._identity = {
            "id": f"chatcmpl-{secrets.token_hex(12)}",
            "created": int(time.time()),
            "model": request.model,
        }

    async def relay(self) -> None:
        """Send what comes while the turn runs. Returns once it has ended."""

    async def conclude(self, outcome: Outcome) -> None:
        if error := self._error(outcome):
            raise error
        message = {"role": "assistant", "content": outcome.answer, **_tool_calls(outcome)}
        choice = {"index": 0, "message": message, "finish_reason": _finish_reason(outcome)}
        body = {"object": "chat.completion", **self._identity, "choices": [choice], "usage": _usage(outcome)}
        await self._exchange.respond_json(body)

    def _error(self, outcome: Outcome) -> HttpError | None:
        # The official clients retry on their own, which would run the turn's tools a second time.
        no_retry = [("x-should-retry", "false")]
        match outcome.kind:
            case "answered" if self._request.must_call_tool and not _tool_calls(outcome):
                return HttpError(502, "the model did not call the tool that `tool_choice` requires", no_retry)
            case "failed":
                return HttpError(_STATUS_BY_CAUSE.get(outcome.cause or "", 502), outcome.text, no_retry)
            case "stopped":
                return HttpError(409, "the turn was stopped", no_retry)
            case "dropped":
                return HttpError(429, outcome.text)
            case "postponed":
                return HttpError(503, outcome.text, no_retry)
        return None


class StreamedReply(WholeReply):
    """The head waits for the first text, so that an early failure still gets its own status."""

    live = True

    def __init__(self, exchange: Exchange, request: ChatRequest) -> None:
        super().__init__(exchange, request)
        self._visible = VisibleEvents()
        self._unsent: list[str] = []
        self._unsent_chars = 0
        self._separator = ""
        self._in_a_line = False
        self._role_sent = False
        self._ended = False
        self._news = ReusableEvent()

    def event(self, event: TurnEvent) -> None:
        for shown in self._visible.of(event):
            self._show(shown)

    def _show(self, event: TurnEvent) -> None:
        if isinstance(event, TextDelta):
            self._unsent_chars += len(event.text)
            if self._unsent_chars > _MAX_UNSENT_CHARS:
                raise CallFailed("the client is not reading the stream")
            self._unsent.append(self._separator + event.text)
            self._separator, self._in_a_line = "", not event.text.endswith("\n")
            self._news.set()
        elif isinstance(event, Notice):
            self._separator = "\n\n" if self._in_a_line else self._separator
            self._show(TextDelta(f"{event.text}\n\n"))
        elif isinstance(event, MessageEnded) and event.text.strip():
            self._separator = "\n\n"

    async def finish(self, outcome: Outcome) -> None:
        self._ended = True
        self._news.set()
        await super().finish(outcome)

    async def relay(self) -> None:
        while True:
            with trio.move_on_after(_KEEP_ALIVE_SECONDS):
                await self._news.wait()
            self._news.clear()
            if self._ended:
                return
            await self._exchange.send_events(self._text_chunks() if self._unsent else b": working\n\n")

    async def conclude(self, outcome: Outcome) -> None:
        if (error := self._error(outcome)) and not self._exchange.answered:
            raise error
        if outcome.kind == "command":
            self._unsent.append(outcome.text)
        data = self._text_chunks()
        if error:
            data += _event(error.body)
        else:
            if calls := _tool_calls(outcome):
                data += self._chunk(
                    {"tool_calls": [{"index": i, **call} for i, call in enumerate(calls["tool_calls"])]}
                )
            data += self._chunk({}, _finish_reason(outcome))
            if self._request.stream_options and self._request.stream_options.include_usage:
                data += self._envelope([], usage=_usage(outcome))
        await self._exchange.send_events(data + b"data: [DONE]\n\n", last=True)

    def _text_chunks(self) -> bytes:
        data = b"" if self._role_sent else self._chunk({"role": "assistant"})
        text, self._unsent, self._unsent_chars, self._role_sent = "".join(self._unsent), [], 0, True
        return data + self._chunk({"content": text}) if text else data

    def _chunk(self, delta: dict[str, Any], finish_reason: str | None = None) -> bytes:
        return self._envelope([{"index": 0, "delta": delta, "finish_reason": finish_reason}])

    def _envelope(self, choices: list[dict[str, Any]], **more: object) -> bytes:
        return _event({"object": "chat.completion.chunk", **self._identity, "choices": choices, **more})


def _event(value: object) -> bytes:
    return b"data: " + msgspec.json.encode(value) + b"\n\n"


def _tool_calls(outcome: Outcome) -> dict[str, list[dict[str, object]]]:
    calls: list[dict[str, object]] = [
        {
            "id": call.id,
            "type": "function",
            "function": {
                "name": call.name,
                "arguments": call.malformed_arguments or msgspec.json.encode(call.arguments).decode(),
            },
        }
        for call in (outcome.result.client_calls if outcome.result else ())
    ]
    return {"tool_calls": calls} if calls else {}


def _finish_reason(outcome: Outcome) -> str:
    if outcome.result and outcome.result.client_calls:
        return "tool_calls"
    return "length" if outcome.result and outcome.result.cut_short else "stop"


def _usage(outcome: Outcome) -> dict[str, object]:
    usage = outcome.result.usage if outcome.result else Usage()
    prompt = usage.input + usage.cache_read + usage.cache_write
    return {
        "prompt_tokens": prompt,
        "completion_tokens": usage.output,
        "total_tokens": prompt + usage.output,
        "prompt_tokens_details": {"cached_tokens": usage.cache_read},
    }
