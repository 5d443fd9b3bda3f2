"""Before an agent's first turn with spaces, has the files of its earlier conversations moved into them."""

import logging
import os
from collections import defaultdict

import trio

from agentproc.protocol.turns import RunTurn
from supervisor.gateway.feature import Feature, GatewayContext
from supervisor.gateway.turns.run import Run

log = logging.getLogger("agents")


class SpacesUpgrade(Feature):
    """Only then: afterwards, anybody could put the name of somebody else's file into their own transcript."""

    guards_turns = True

    def __init__(self, gateway: GatewayContext) -> None:
        super().__init__(gateway)
        self._done: set[str] = set()
        self._locks: dict[str, trio.Lock] = defaultdict(trio.Lock)

    async def prepare(self, run: Run, turn: RunTurn) -> None:
        if run.agent_id in self._done:
            return
        paths = self.gateway.settings.paths
        marker = paths.own / "spaces-filled" / run.agent_id
        async with self._locks[run.agent_id]:
            if run.agent_id in self._done or os.path.exists(marker):
                self._done.add(run.agent_id)
                return
            if any(paths.sessions(run.agent_id).glob("*.jsonl*")):
                from supervisor.features.spaces.earlier import fill_spaces

                for problem in await fill_spaces(self.gateway, run.agent):
                    log.warning("a file stays where it was, and not in its conversation's space: %s", problem)
            self._done.add(run.agent_id)
            try:
                marker.parent.mkdir(0o700, exist_ok=True)
                marker.touch()
            except OSError as error:
                log.warning("cannot write %s: %s", marker, error.strerror)
