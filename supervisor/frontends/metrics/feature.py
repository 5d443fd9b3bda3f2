"""Prometheus metrics. Turns are counted as they end; everything else is read when it is asked for."""

from bisect import bisect_left
from collections import Counter, defaultdict
from typing import TYPE_CHECKING

import trio

from supervisor.gateway.feature import Feature

if TYPE_CHECKING:
    from supervisor.gateway.core.gateway import Gateway
    from supervisor.gateway.http.exchange import Exchange
    from supervisor.gateway.http.server import Routes
    from supervisor.gateway.turns.run import Run

BUCKET_SECONDS = (0.1, 0.5, 1, 2.5, 5, 10, 30, 60, 300, 1800, float("inf"))


class TurnTally:
    def __init__(self) -> None:
        self.outcomes: Counter[str] = Counter()
        self.buckets = [0] * len(BUCKET_SECONDS)
        self.seconds = 0.0


class Metrics(Feature):
    def __init__(self, gateway: "Gateway") -> None:
        super().__init__(gateway)
        self._tallies: defaultdict[str, TurnTally] = defaultdict(TurnTally)

    def serve_http(self, routes: "Routes") -> None:
        for path in ("/metrics", "/api/diagnostics/prometheus"):  # The second is OpenClaw's.
            routes.add("GET", path, self._scrape)

    def finished(self, run: "Run") -> None:
        tally, seconds = self._tallies[run.agent_id], trio.current_time() - run.began
        tally.outcomes[run.outcome.kind] += 1
        tally.buckets[bisect_left(BUCKET_SECONDS, seconds)] += 1
        tally.seconds += seconds

    async def _scrape(self, exchange: "Exchange") -> None:
        self.gateway.endpoint.authenticator.require_owner(exchange, self.gateway.settings)
        from supervisor.frontends.metrics.exposition import CONTENT_TYPE, render

        await exchange.respond(200, await render(self.gateway, self._tallies), [("content-type", CONTENT_TYPE)])


FEATURE = Metrics
