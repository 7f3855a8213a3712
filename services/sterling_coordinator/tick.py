"""The coordinator's clock. It expires claims, moves campaigns along, and tells workers about queued jobs."""

import logging
import threading
import time
from collections.abc import Callable

from sterling.store import jobs
from sterling.store.db import as_outage
from sterling_coordinator.campaigns.advance import advance_all
from sterling_coordinator.context import Context

log = logging.getLogger(__name__)


def tick(ctx: Context) -> None:
    with ctx.db.write() as conn:
        jobs.expire_claims(conn)
    advance_all(ctx)
    ctx.wake.set()


def tidy(ctx: Context) -> None:
    with ctx.db.write() as conn:
        jobs.forget_old(conn)
    ctx.artifacts.tidy()


def sender(url: str) -> Callable[[Context], None]:
    from kombu.exceptions import OperationalError

    from sterling.broker import TASK, celery_app

    broker = celery_app(url)

    def send(ctx: Context) -> None:
        ctx.wake.wait(1)
        ctx.wake.clear()
        with ctx.db.write() as conn:
            queued = jobs.mark_sent(conn)
        try:
            for job in queued:
                broker.send_task(TASK, [job.id], queue=job.queue)
        except OperationalError:
            log.warning("The broker cannot be reached, so jobs wait.")

    return send


def _repeat(work: Callable[[Context], None], ctx: Context, seconds: float) -> None:
    while True:
        try:
            work(ctx)
        except Exception as error:  # noqa: BLE001
            outage = as_outage(error)
            log.warning("%s failed: %s", work.__name__, outage or "a fault", exc_info=None if outage else error)
            time.sleep(1)
        time.sleep(seconds)


def run(ctx: Context) -> None:
    """Each chore has a thread, so that a broker or store that hangs holds up no campaign."""
    if ctx.settings.broker_url:
        threading.Thread(target=_repeat, args=(sender(ctx.settings.broker_url), ctx, 0.01), daemon=True).start()
    threading.Thread(target=_repeat, args=(tidy, ctx, 60), daemon=True).start()
    _repeat(tick, ctx, 1)
