"""Follows the log for the logs page."""

import trio

from agentproc.protocol.frames import Request
from agentproc.protocol.link import Handlers, Items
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
        await batches.send(await trio.to_thread.run_sync(reader.tail, MAX_LINES))
        while True:
            await trio.sleep(_POLL_SECONDS)
            if lines := await trio.to_thread.run_sync(reader.fresh):
                await batches.send(lines[-MAX_LINES:])

    handlers.add_streaming(FollowLog, follow)
