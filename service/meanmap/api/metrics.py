"""Prometheus metrics: this replica's requests, and the whole deployment's jobs."""

import time
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import get_args

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from sqlalchemy import func, select

from meanmap.app.serving.budget import Budget
from meanmap.app.serving.catalog import Catalog
from meanmap.app.workspace import Workspace
from meanmap.core.problems import Unavailable
from meanmap.store.queue import live_workers
from meanmap.store.records import Job, Status

_BUCKETS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 15, 60)


class Metrics:
    def __init__(self, workspace: Workspace, catalog: Catalog, budget: Budget) -> None:
        self._workspace, self._catalog, self._budget = workspace, catalog, budget
        self._registry = registry = CollectorRegistry()
        labels = ["method", "route"]
        requests = Counter("meanmap_requests", "Requests answered.", [*labels, "status"], registry=registry)
        seconds = Histogram("meanmap_request_seconds", "Time to answer.", labels, buckets=_BUCKETS, registry=registry)
        self._requests, self._seconds = cache(requests.labels), cache(seconds.labels)
        ProcessCollector(registry=registry)
        registry.register(self)

    def observe(self, method: str, route: str, status: int, seconds: float) -> None:
        self._requests(method, route, status).inc()
        self._seconds(method, route).observe(seconds)

    def render(self) -> bytes:
        return generate_latest(self._registry)

    def collect(self) -> Iterator[Metric]:
        sizes = [served.size for served in self._catalog.held()]
        yield GaugeMetricFamily("meanmap_cached_models", "Models in this replica's memory.", value=len(sizes))
        yield GaugeMetricFamily("meanmap_cached_model_bytes", "Their size, roughly.", value=sum(sizes))
        yield GaugeMetricFamily("meanmap_memory_budget_bytes", "What this replica may use.", value=self._budget.total)
        yield GaugeMetricFamily("meanmap_memory_reserved_bytes", "For work in flight.", value=self._budget.reserved)
        shared: list[Metric] = []
        with suppress(Unavailable):
            shared = self._of_the_deployment() if self._catalog.database_is_up else []
        is_up = bool(shared) and self._catalog.database_takes_writes
        yield GaugeMetricFamily("meanmap_database_up", "Whether the database answered, and takes writes.", value=is_up)
        yield from shared

    def _of_the_deployment(self) -> list[Metric]:
        with self._workspace.transaction() as session:
            counts = dict(session.execute(select(Job.status, func.count()).group_by(Job.status)).all())
            oldest = session.scalar(select(func.min(Job.created_at)).where(Job.status == "queued"))
            workers = len(live_workers(session))
        jobs = GaugeMetricFamily("meanmap_jobs", "Stored jobs, by status or outcome.", labels=["status"])
        for status in get_args(Status):
            jobs.add_metric([status], counts.get(status, 0))
        age = max(time.time() - oldest, 0) if oldest else 0
        return [
            jobs,
            GaugeMetricFamily("meanmap_queue_depth", "Jobs waiting for a worker.", value=counts.get("queued", 0)),
            GaugeMetricFamily("meanmap_queue_age_seconds", "How long the oldest of them has waited.", value=age),
            GaugeMetricFamily("meanmap_workers", "Workers with a recent heartbeat.", value=workers),
        ]
