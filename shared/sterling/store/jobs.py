"""The job queue. A job is claimed atomically, kept alive by heartbeats, and ends as done, failed or cancelled."""

import os
import time
from collections import Counter
from collections.abc import Sequence
from enum import IntEnum
from functools import cache
from typing import Any

import sqlalchemy as sa
from sqlalchemy import Connection

from sterling.core.errors import Conflict, NotFound
from sterling.settings import Settings
from sterling.store.db import Row, insert
from sterling.store.tables.jobs import jobs, workers

ACTIVE = ("queued", "running")
HEARTBEAT_SECONDS = 1.0
CLAIM_SECONDS = float(os.environ.get("STERLING_CLAIM_SECONDS") or 20)  # silent this long, a worker loses its job
WORKER_SECONDS = 6.0  # a worker that has not reported for this long counts as gone
RESEND_SECONDS = 3.0
KEEP_SECONDS = 30 * 86400  # how long a finished job can be looked up
_CLOCKS: dict[str, sa.ColumnElement[float]] = {
    "sqlite": sa.bindparam("now", callable_=lambda: time.time(), type_=sa.Double[float]()),
    "postgresql": sa.cast(sa.extract("epoch", sa.func.clock_timestamp()), sa.Double[float]()),
}


class Setback(IntEnum):
    """What each way of not finishing costs a job. It fails once they add up to FINAL."""

    OUTAGE = 1  # about an hour of waiting, in all
    WORKER_LOST = 6
    ERROR = 20
    FINAL = 60


def _now(conn: Connection) -> sa.ColumnElement[float]:
    """The database's clock, since those of several machines may differ."""
    return _CLOCKS[conn.dialect.name]


def enqueue(
    conn: Connection,
    queue: str,
    kind: str,
    payload: dict[str, Any],
    *,
    serial: str | None = None,
    campaign_id: int | None = None,
) -> Row:
    values = {"queue": queue, "kind": kind, "payload": payload, "serial": serial, "campaign_id": campaign_id}
    return conn.execute(jobs.insert().values(values | {"due_at": _now(conn)}).returning(jobs)).one()


def get(conn: Connection, job_id: int) -> Row:
    if job := conn.execute(jobs.select().where(jobs.c.id == job_id)).first():
        return job
    raise NotFound(f"There is no job {job_id}.")


@cache  # an idle worker asks ten times a second
def _claimable(dialect: str, queue: str) -> sa.Select[Any]:
    other = jobs.alias("other")
    blocked = sa.exists().where(
        other.c.serial == jobs.c.serial,
        other.c.state.in_(ACTIVE),
        (other.c.id < jobs.c.id) | (other.c.state == "running"),
    )
    waiting = sa.select(jobs.c.id).where(jobs.c.state == "queued", jobs.c.queue == queue, ~blocked)
    return waiting.where(jobs.c.due_at <= _CLOCKS[dialect]).order_by(jobs.c.due_at, jobs.c.id).limit(1)


def any_waiting(conn: Connection, queue: str) -> bool:
    return conn.scalar(_claimable(conn.dialect.name, queue)) is not None


def claim(conn: Connection, queue: str) -> Row | None:
    """Take the queue's oldest job. Its `claim` number must accompany every later write."""
    job_id = conn.scalar(_claimable(conn.dialect.name, queue).with_for_update(skip_locked=True, of=jobs))
    now = _now(conn)
    take = jobs.update().where(jobs.c.id == job_id).returning(jobs)
    return conn.execute(take.values(state="running", claim=jobs.c.claim + 1, started_at=now, heartbeat_at=now)).first()


def _update_held(conn: Connection, job: Row, **values: object) -> bool:
    """Change a job only while this claim on it stands, and say whether it does."""
    held = jobs.update().where(jobs.c.id == job.id, jobs.c.claim == job.claim, jobs.c.state == "running")
    return conn.execute(held.values(values)).rowcount == 1


def heartbeat(conn: Connection, job: Row, progress: float) -> bool:
    return _update_held(conn, job, heartbeat_at=_now(conn), progress=progress)


def finish(conn: Connection, job: Row, result: dict[str, Any]) -> bool:
    return _update_held(conn, job, state="done", result=result, progress=1.0, error=None, finished_at=time.time())


def amend(conn: Connection, job_id: int, **values: object) -> None:
    """Set a job's result or payload, whatever its state."""
    conn.execute(jobs.update().where(jobs.c.id == job_id).values(values))


def notify(conn: Connection, event: str, text: str, **details: object) -> None:
    """Queue a webhook, if the deployment has one. It goes out only if this transaction commits."""
    if Settings.from_env().webhook_url:
        enqueue(conn, "ingest.interactive", "notify", {"event": event, "text": text, **details})


def fail(conn: Connection, job: Row, error: str, setback: Setback) -> None:
    """Queue the job again, or end it if it has had its chances."""
    if (failures := job.failures + setback) >= Setback.FINAL:
        if _update_held(conn, job, state="failed", error=error, finished_at=time.time()) and job.kind != "notify":
            notify(conn, "job_failed", f"The {job.kind} job failed.", job=job.id, kind=job.kind)
        return
    due_at = _now(conn) + min(1.5 ** min(job.claim, 20), 60) if setback == Setback.OUTAGE else job.due_at
    _update_held(conn, job, state="queued", error=error, failures=failures, due_at=due_at, sent_at=None)


def give_way(conn: Connection, job: Row) -> bool:
    """Send a running job to the back of its queue if another campaign's has been waiting, and say whether it went."""
    others = (jobs.c.campaign_id != job.campaign_id) & (jobs.c.due_at < _now(conn) - RESEND_SECONDS)
    if conn.scalar(_claimable(conn.dialect.name, job.queue).where(others)) is None:
        return False
    return _update_held(conn, job, state="queued", error=None, due_at=_now(conn), sent_at=None)


def retry(conn: Connection, job: Row) -> None:
    if job.campaign_id is not None:
        raise Conflict("This job belongs to a campaign. Resume the campaign to try it again.")
    ended = jobs.update().where(jobs.c.id == job.id, jobs.c.state == "failed")
    if not conn.execute(ended.values(state="queued", failures=0, error=None, due_at=_now(conn), sent_at=None)).rowcount:
        raise Conflict(f"Only a failed job can be retried, and this one is {job.state}.")


def cancel(conn: Connection, *job_ids: int) -> None:
    active = jobs.update().where(jobs.c.id.in_(job_ids), jobs.c.state.in_(ACTIVE))
    conn.execute(active.values(state="cancelled", finished_at=time.time()))


def expire_claims(conn: Connection) -> None:
    silent = jobs.select().where(jobs.c.state == "running", jobs.c.heartbeat_at < _now(conn) - CLAIM_SECONDS)
    for job in conn.execute(silent.with_for_update(skip_locked=True)).all():
        fail(conn, job, "The worker stopped answering. It may have run out of memory.", Setback.WORKER_LOST)


def requeue_running(conn: Connection) -> None:
    """For a start at which no worker can be alive. Being shut down is not the job's failure."""
    conn.execute(jobs.update().where(jobs.c.state == "running").values(state="queued", sent_at=None))


def mark_sent(conn: Connection) -> Sequence[Row]:
    """The jobs whose message is yet to be sent, and now and then each queue's first, since messages get lost."""
    now, other = _now(conn), jobs.alias("other")
    first = sa.select(sa.func.min(other.c.id)).where(other.c.state == "queued").group_by(other.c.queue)
    unsent = jobs.c.sent_at.is_(None) | (jobs.c.id.in_(first) & (jobs.c.sent_at < now - RESEND_SECONDS))
    free = sa.select(jobs.c.id).where(jobs.c.state == "queued", unsent).with_for_update(skip_locked=True)
    due = jobs.update().where(jobs.c.id.in_(free.correlate(None)))
    return conn.execute(due.values(sent_at=now).returning(jobs.c.id, jobs.c.queue)).all()


def of_campaign(conn: Connection, campaign_id: int) -> Sequence[Row]:
    """The campaign's jobs that are under way, or whose outcome it has yet to take in."""
    return conn.execute(jobs.select().where(jobs.c.campaign_id == campaign_id).order_by(jobs.c.id)).all()


def forget(conn: Connection, *job_ids: int) -> None:
    """Remove jobs. One that is running stops, as if cancelled."""
    conn.execute(jobs.delete().where(jobs.c.id.in_(job_ids)))


def forget_old(conn: Connection) -> None:
    ended = jobs.c.state.not_in(ACTIVE) & (jobs.c.finished_at < time.time() - KEEP_SECONDS)
    conn.execute(jobs.delete().where(ended, jobs.c.campaign_id.is_(None)))
    conn.execute(workers.delete().where(workers.c.seen_at < _now(conn) - 3600))


def counts(conn: Connection) -> Sequence[Row]:
    """Queue, state and number of jobs."""
    groups = jobs.c.queue, jobs.c.state
    return conn.execute(sa.select(*groups, sa.func.count()).group_by(*groups)).all()


def report_worker(conn: Connection, name: str, queue: str) -> None:
    now = _now(conn)
    report = insert(conn, workers).values(name=name, queue=queue, seen_at=now)
    conn.execute(report.on_conflict_do_update(index_elements=["name"], set_={"seen_at": now}))


def staffed_queues(conn: Connection) -> Counter[str]:
    """How many workers each queue has."""
    return Counter(conn.scalars(sa.select(workers.c.queue).where(workers.c.seen_at > _now(conn) - WORKER_SECONDS)))


def warning(conn: Connection, job: Row) -> str | None:
    """Why a job is not moving, if it is not."""
    if job.state not in ACTIVE or time.time() - job.created_at < 3:
        return None
    service = job.queue.partition(".")[0]
    if job.queue not in staffed_queues(conn):
        return f"No {service} worker is running, so the {job.kind} job has to wait. Start the {service} service."
    if job.state == "queued" and job.error:
        return f"{job.error} The {job.kind} job will try again."
    return f"The {job.kind} job is waiting for the {service} to finish other work." if job.state == "queued" else None
