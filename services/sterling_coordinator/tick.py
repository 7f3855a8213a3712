"""The coordinator's clock. It expires claims, moves campaigns along, and tells workers about queued jobs."""

import logging
import time

from sterling.store import jobs
from sterling_coordinator.campaigns.advance import advance_all
from sterling_coordinator.context import Context

log = logging.getLogger(__name__)

TICK_SECONDS = 1.0


def tick(ctx: Context) -> None:
    with ctx.db.write() as conn:
        jobs.expire_claims(conn)
    advance_all(ctx)


def run(ctx: Context) -> None:
    from sterling.broker import TASK, celery_app

    broker = celery_app(ctx.settings.broker_url) if ctx.settings.broker_url else None
    due = 0.0
    while True:
        ctx.wake.wait(max(due - time.monotonic(), 0))
        ctx.wake.clear()
        try:
            if time.monotonic() >= due:
                due = time.monotonic() + TICK_SECONDS
                tick(ctx)
            if broker:
                with ctx.db.write() as conn:
                    queued = jobs.mark_sent(conn)
                for job in queued:
                    broker.send_task(TASK, [job.id], queue=job.queue)
        except Exception:
            log.exception("a tick failed, and the next will try again")
