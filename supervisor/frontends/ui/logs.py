"""Follows the log for the logs page."""

import trio

from agentproc.protocol.frames import Request
from agentproc.protocol.link import Handlers, Items
from agentproc.shared.threads import run_in_thread
from supervisor.base.logs.reader import LogReader
from supervisor.base.logs.record import LogLine
from supervisor.gateway.feature import GatewayContext

MAX_LINES = 1000
_POLL_SECONDS = 0.3


class FollowLog(Request[list[LogLine], None]):
    """The first item is the log's end so far."""


def add_handlers(handlers: Handlers, gateway: GatewayContext) -> None:
    async def follow(_: FollowLog, batches: Items[list[LogLine]]) -> None:
        reader = LogReader(gateway.settings.paths.log_file)
        await batches.send(await run_in_thread(reader.tail, MAX_LINES))
        while True:
            await trio.sleep(_POLL_SECONDS)
            if lines := await run_in_thread(reader.fresh):
                await batches.send(lines[-MAX_LINES:])

    handlers.add_streaming(FollowLog, follow)
