"""The Prometheus metrics. Their labels come from fixed sets, never from a request."""

import time
from collections.abc import Iterable, Iterator
from functools import partial

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from mtgauge.core.segments import Result
from mtgauge.server.admission import Queue

PATHS = (
    *("/", "/health", "/metrics", "/openapi.json"),
    *("/v1/score", "/v1/triage", "/v1/file", "/v1/fix", "/v1/progress"),
)
SECONDS = (0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120)


class Monitor:
    def __init__(self, queue: Queue) -> None:
        registry = self.registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.requests = Counter(
            "mtgauge_requests", "Requests answered.", ["path", "status"], registry=registry
        )
        self.seconds = Histogram(
            "mtgauge_request_seconds",
            "Time to a 200.",
            ["path"],
            registry=registry,
            buckets=SECONDS,
        )
        self.batches = Histogram(
            "mtgauge_batch_segments",
            "Segments in a model's batch.",
            ["metric"],
            registry=registry,
            buckets=[2**power for power in range(8)],
        )
        self._segments = Counter(
            "mtgauge_segments", "Segments done, by outcome.", ["outcome"], registry=registry
        )
        waiting = Gauge("mtgauge_waiting", "What the queue holds.", ["unit"], registry=registry)
        for quota in (queue.requests, queue.bytes, queue.segments):
            waiting.labels(quota.unit).set_function(partial(getattr, quota, "taken"))

    def watch(self, results: Iterable[Result]) -> Iterator[Result]:
        for result in results:
            failed = any(score.failed for score in result.scores.values())
            self._segments.labels("failed" if failed else result.status).inc()
            yield result


class Counted:
    """This middleware counts and times each request."""

    def __init__(self, app: ASGIApp, monitor: Monitor) -> None:
        self._app, self._monitor = app, monitor

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started, status = time.perf_counter(), 500

        async def noting(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await self._app(scope, receive, noting)
        finally:
            path = scope["path"] if scope["path"] in PATHS else "other"
            self._monitor.requests.labels(path, status).inc()
            if status == 200:
                self._monitor.seconds.labels(path).observe(time.perf_counter() - started)
