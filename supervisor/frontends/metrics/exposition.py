"""The gateway's figures in Prometheus's text format."""

from collections.abc import Iterator, Mapping
from itertools import accumulate
from typing import Any

from prometheus_client import CONTENT_TYPE_LATEST as CONTENT_TYPE
from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from supervisor.config.models.ledger import Totals
from supervisor.frontends.metrics.tally import BUCKET_SECONDS, TurnTally

__all__ = ["CONTENT_TYPE", "render"]


class _Snapshot(Collector):
    def __init__(self, metrics: list[Metric]) -> None:
        self._metrics = metrics

    def collect(self) -> list[Metric]:
        return self._metrics


def render(status: dict[str, Any], spending: Mapping[str, Totals], tallies: Mapping[str, TurnTally]) -> bytes:
    registry = CollectorRegistry()
    registry.register(_Snapshot([*_processes(status), *_turns(status, tallies), *_spending(spending)]))
    return generate_latest(registry)


def _processes(status: dict[str, Any]) -> Iterator[Metric]:
    own, labels = status["gateway"], ["kind", "id"]
    yield GaugeMetricFamily("clawherd_uptime_seconds", "Since the gateway started.", own["uptimeSeconds"])
    yield GaugeMetricFamily("clawherd_config_valid", "0 while an older config runs.", not own["configError"])
    up = GaugeMetricFamily("clawherd_up", "1 while the worker is running.", labels=labels)
    restarts = CounterMetricFamily("clawherd_restarts", "Restarts that nobody asked for.", labels=labels)
    memory = GaugeMetricFamily("clawherd_memory_bytes", "Of the process and all that it started.", labels=labels)
    memory.add_metric(["gateway", ""], own["memoryBytes"])
    for kind in ("agent", "channel", "helper"):
        for worker in status[f"{kind}s"]:
            up.add_metric([kind, worker["id"]], worker["state"] == "running")
            restarts.add_metric([kind, worker["id"]], worker["restarts"])
            memory.add_metric([kind, worker["id"]], worker["memoryBytes"])
    yield from (up, restarts, memory)


def _turns(status: dict[str, Any], tallies: Mapping[str, TurnTally]) -> Iterator[Metric]:
    running = GaugeMetricFamily("clawherd_turns_running", "Turns under way.", labels=["agent"])
    queued = GaugeMetricFamily("clawherd_messages_queued", "Messages that wait for a turn.", labels=["agent"])
    for agent in status["agents"]:
        running.add_metric([agent["id"]], agent["running"])
        queued.add_metric([agent["id"]], agent["queued"])
    turns = CounterMetricFamily("clawherd_turns", "Turns that have ended.", labels=["agent", "outcome"])
    seconds = HistogramMetricFamily("clawherd_turn_seconds", "How long turns took.", labels=["agent"])
    for name, tally in tallies.items():
        for outcome, count in tally.outcomes.items():
            turns.add_metric([name, outcome], count)
        buckets = zip(map(floatToGoString, BUCKET_SECONDS), accumulate(tally.buckets), strict=True)
        seconds.add_metric([name], list(buckets), tally.seconds)
    yield from (running, queued, turns, seconds)


def _spending(by_agent: Mapping[str, Totals]) -> Iterator[Metric]:
    tokens = CounterMetricFamily("clawherd_tokens", "Tokens that models have counted.", labels=["agent", "kind"])
    cost = CounterMetricFamily("clawherd_cost_dollars", "At the models' configured prices.", labels=["agent"])
    for name, totals in by_agent.items():
        for kind in ("input", "output", "cache_read", "cache_write"):
            tokens.add_metric([name, kind], getattr(totals, kind))
        cost.add_metric([name], totals.cost)
    yield from (tokens, cost)
