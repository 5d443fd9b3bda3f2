"""Memory requests in a running agent. SQLite is loaded by the first of them."""

import trio

from agentproc.protocol.link import Handlers
from agentproc.protocol.memory import MEMORY_REQUESTS, MemoryRequest
from agentproc.shared.threads import run_in_thread


def add_memory_handlers(handlers: Handlers) -> None:
    one_at_a_time = trio.CapacityLimiter(1)

    async def handle(request: MemoryRequest) -> object:
        from agentproc.memory.service import answer

        return await run_in_thread(answer, request, limiter=one_at_a_time)

    for request_type in MEMORY_REQUESTS:
        handlers.add(request_type, handle)
