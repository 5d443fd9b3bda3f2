"""Runs a parser off the event loop, so that its helper goes on answering."""

from collections.abc import Callable
from typing import TypeVar

import trio

from agentproc.protocol.frames import CallFailed
from supervisor.features.webtools.requests import STUCK

PARSE_SECONDS = 30

ResultT = TypeVar("ResultT")

# PDFium is not safe in two threads. An abandoned thread keeps its place until it ends.
_one_at_a_time = trio.CapacityLimiter(1)


async def parse(parser: Callable[[], ResultT]) -> ResultT:
    with trio.move_on_after(PARSE_SECONDS):
        return await trio.to_thread.run_sync(parser, abandon_on_cancel=True, limiter=_one_at_a_time)
    raise CallFailed(f"the document could not be read within {PARSE_SECONDS} s", STUCK)
