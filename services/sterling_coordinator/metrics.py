"""`GET /metrics`, for Prometheus. Like any other route it needs an admin's token."""

import shutil
import time
from collections.abc import Iterator

from flask import Flask, Response, g, request
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Histogram, ProcessCollector, generate_latest
from prometheus_client.core import GaugeMetricFamily as Gauge
from prometheus_client.registry import Collector

from sterling.store import campaigns, jobs, queue
from sterling_coordinator.context import context

QUEUES = [f"{service}.{lane}" for service in ("ingest", "trainer", "inference") for lane in ("interactive", "batch")]


class Deployment(Collector):
    """Read from the database, so every coordinator gives the same figures and workers need no port."""

    def collect(self) -> Iterator[Gauge]:
        counts = Gauge("sterling_jobs", "Jobs on record.", labels=["queue", "state"])
        workers = Gauge("sterling_workers", "Workers that have just reported.", labels=["queue"])
        budget = Gauge("sterling_budget", "Annotations: total, spent or reserved.", labels=["campaign", "part"])
        failed = Gauge("sterling_campaign_failed", "1 if the campaign waits to be resumed.", labels=["campaign"])
        with context().db.read() as conn:
            for name, state, count in jobs.counts(conn):
                counts.add_metric([name, state], count)
            staffed = jobs.staffed_queues(conn)
            for name in QUEUES:
                workers.add_metric([name], staffed[name])
            for campaign in campaigns.every(conn):
                spend = queue.spend(conn, campaign)
                for part, value in (("total", campaign.budget), ("spent", spend.spent), ("reserved", spend.reserved)):
                    budget.add_metric([campaign.name, part], value)
                failed.add_metric([campaign.name], bool(campaign.error))
        yield from (counts, workers, budget, failed)
        free = shutil.disk_usage(context().settings.data).free
        yield Gauge("sterling_disk_free_bytes", "Free space at the coordinator's data folder.", value=free)


def install(app: Flask) -> None:
    registry = CollectorRegistry()
    registry.register(Deployment())
    ProcessCollector(registry=registry)
    seconds = Histogram("sterling_request_seconds", "Time to answer.", ["route", "status"], registry=registry)

    @app.before_request
    def start_clock() -> None:
        g.began = time.monotonic()

    @app.after_request
    def stop_clock(response: Response) -> Response:
        route = f"{request.method} {request.url_rule}" if request.url_rule else "unknown"
        seconds.labels(route, response.status_code).observe(time.monotonic() - g.get("began", time.monotonic()))
        return response

    @app.get("/metrics")
    def metrics() -> Response:
        return Response(generate_latest(registry), content_type=CONTENT_TYPE_LATEST)
