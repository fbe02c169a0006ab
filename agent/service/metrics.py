"""What /metrics shows. No label holds a user, an item or a path as it was requested."""

from functools import cache

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from betimes.agent.service.backend import Backend
from betimes.agent.service.shard import News

_SECONDS = (0.005, 0.025, 0.1, 0.5, 2.5, 10)


class Metrics:
    def __init__(self, backend: Backend) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        requests = Histogram(
            "betimes_request_seconds",
            "Time to answer a request.",
            ["method", "route", "status"],
            buckets=_SECONDS,
            registry=registry,
        )
        self.requests = cache(requests.labels)
        self.events = Counter("betimes_events", "Events committed.", registry=registry)
        self.deliveries = Counter("betimes_deliveries", "Receipts from sinks.", ["status"], registry=registry)
        self._decisions = Counter("betimes_decisions", "Decisions made.", ["result"], registry=registry)
        self._settlements = Counter(
            "betimes_settlements", "Suggestions settled.", ["outcome"], registry=registry
        )
        waiting = Gauge("betimes_waiting_events", "Events that are not committed yet.", registry=registry)
        waiting.set_function(lambda: backend.waiting)
        up = Gauge("betimes_store_up", "Whether the store takes writes.", registry=registry)
        up.set_function(lambda: backend.problem is None)

    def count(self, news: News) -> None:
        if news.decisions:
            self._decisions.labels("suggestion").inc(news.suggestions)
            self._decisions.labels("silence").inc(news.decisions - news.suggestions)
        for settlement in news.settlements:
            self._settlements.labels(settlement.outcome).inc()
