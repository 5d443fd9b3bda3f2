import json
from contextlib import asynccontextmanager
from random import Random
from types import SimpleNamespace

import pytest
import trio

from agentproc.protocol.frames import CallFailed
from supervisor.gateway.broker.client import Outgoing
from supervisor.gateway.broker.keep_alives import ContentDetector
from supervisor.gateway.broker.relay import fetch_whole

SSE, LINES, WHOLE = "text/event-stream", "application/x-ndjson", "application/json"


def event(**fields):
    return f"data: {json.dumps(fields)}\r\n\r\n"


def delta(**fields):
    return event(id="c1", model="m", choices=[{"index": 0, "delta": fields, "finish_reason": None}])


KEEP_ALIVES = [
    (SSE, ": OPENROUTER PROCESSING\n\n"),
    (SSE, "\r\n"),
    (SSE, "data:\n\n"),
    (SSE, "data: ping\n\n"),
    (SSE, "event: ping\n" + event(type="ping")),
    (SSE, delta(role="assistant", content="")),
    (SSE, delta(tool_calls=[{"id": "call_1", "type": "function", "function": {"arguments": ""}}])),
    (SSE, event(type="content_block_delta", delta={"type": "text_delta", "text": ""})),
    (SSE, event(type="response.in_progress", response={"id": "r", "instructions": "Be brief."})),
    (SSE, event(type="response.output_text.delta", item_id="i", delta="", obfuscation="x7")),
    (SSE, event(candidates=[{"content": {"role": "model", "parts": [{"text": ""}]}}], modelVersion="g")),
    (LINES, '{"model": "m", "message": {"role": "assistant", "content": ""}, "done": false}\n'),
    (WHOLE, ": keep-alive\n\n"),
    (WHOLE, " \n "),
]
CONTENT = [
    (SSE, delta(content=" ")),
    (SSE, delta(reasoning_details=[{"type": "reasoning.text", "text": "hm"}])),
    (SSE, delta(tool_calls=[{"function": {"arguments": "{"}}])),
    (SSE, event(type="content_block_delta", delta={"type": "input_json_delta", "partial_json": "{"})),
    (SSE, event(type="response.function_call_arguments.delta", delta="{")),
    (SSE, event(candidates=[{"content": {"parts": [{"functionCall": {"name": "read"}}]}}])),
    (SSE, "data: " + "x" * 70_000),
    (LINES, '{"message": {"role": "assistant", "content": "", "thinking": "hm"}}\n'),
    (WHOLE, '{\n "data": [\n'),
]


@pytest.mark.parametrize("is_content", [False, True])
def test_content_is_told_from_keep_alives_however_it_is_cut(is_content):
    chance = Random(1)
    for kind, text in (CONTENT if is_content else KEEP_ALIVES) * 5:
        data, detector = text.encode() * 2, ContentDetector(kind)
        cut = chance.randrange(1, len(data))
        assert any([detector.feed(data[:cut]), detector.feed(data[cut:])]) == is_content, text[:200]


async def test_only_content_puts_off_the_time_limit(autojump_clock):
    async def fetch(chunks):
        async def read_some():
            await trio.sleep(10)
            return next(remaining, "").encode()

        @asynccontextmanager
        async def open_(_request):
            yield SimpleNamespace(is_success=True, headers={"content-type": SSE}, read_some=read_some)

        remaining = iter(chunks)
        return await fetch_whole(SimpleNamespace(open=open_), Outgoing("POST", "http://p.test/", {}), 60, 10**6)

    assert (await fetch([delta(content="word"), ": ping\n\n"] * 20)).count(b"word") == 20
    with pytest.raises(CallFailed, match="sent nothing but keep-alives for 60 s"):
        await fetch([delta(content="word")] + [": ping\n\n"] * 20)
