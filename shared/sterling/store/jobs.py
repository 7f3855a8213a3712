"""The job queue. A job is claimed atomically, kept alive by heartbeats, and always ends as done, failed or cancelled."""

import time
from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa
from sqlalchemy import Connection

from sterling.core.errors import NotFound
from sterling.store.db import Row, insert
from sterling.store.tables.jobs import jobs, workers

ACTIVE = ("queued", "running")
MAX_FAILURES = 3
HEARTBEAT_SECONDS = 1.0
CLAIM_SECONDS = 30.0  # without a heartbeat for this long, a job goes to another worker
WORKER_SECONDS = 6.0  # a worker that has not reported for this long counts as gone
RESEND_SECONDS = 5.0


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
    return conn.execute(jobs.insert().values(values).returning(jobs)).one()


def get(conn: Connection, job_id: int) -> Row:
    if job := conn.execute(jobs.select().where(jobs.c.id == job_id)).first():
        return job
    raise NotFound(f"There is no job {job_id}.")


def _claimable(queue: str) -> sa.Select[Any]:
    other = jobs.alias("other")
    blocked = sa.exists().where(
        other.c.serial == jobs.c.serial,
        other.c.state.in_(ACTIVE),
        (other.c.id < jobs.c.id) | (other.c.state == "running"),
    )
    waiting = sa.select(jobs.c.id).where(jobs.c.state == "queued", jobs.c.queue == queue, ~blocked)
    return waiting.order_by(jobs.c.id).limit(1)


def any_waiting(conn: Connection, queue: str) -> bool:
    return conn.scalar(_claimable(queue)) is not None


def claim(conn: Connection, queue: str) -> Row | None:
    """Take the queue's oldest job. Its `claim` number must accompany every later write."""
    job_id = conn.scalar(_claimable(queue).with_for_update(skip_locked=True, of=jobs))
    now = time.time()
    take = jobs.update().where(jobs.c.id == job_id).returning(jobs)
    return conn.execute(take.values(state="running", claim=jobs.c.claim + 1, started_at=now, heartbeat_at=now)).first()


def _update_held(conn: Connection, job: Row, **values: object) -> bool:
    """Change a job only while this claim on it stands, and say whether it does."""
    held = jobs.update().where(jobs.c.id == job.id, jobs.c.claim == job.claim, jobs.c.state == "running")
    return conn.execute(held.values(values)).rowcount == 1


def heartbeat(conn: Connection, job: Row, progress: float) -> bool:
    return _update_held(conn, job, heartbeat_at=time.time(), progress=progress)


def finish(conn: Connection, job: Row, result: dict[str, Any]) -> bool:
    return _update_held(conn, job, state="done", result=result, progress=1.0, error=None, finished_at=time.time())


def fail(conn: Connection, job: Row, error: str, *, retry: bool) -> None:
    if retry and job.failures + 1 < MAX_FAILURES:
        _update_held(conn, job, state="queued", error=error, failures=job.failures + 1, sent_at=None)
    else:
        _update_held(conn, job, state="failed", error=error, finished_at=time.time())


def cancel(conn: Connection, *job_ids: int) -> None:
    active = jobs.update().where(jobs.c.id.in_(job_ids), jobs.c.state.in_(ACTIVE))
    conn.execute(active.values(state="cancelled", finished_at=time.time()))


def expire_claims(conn: Connection) -> None:
    silent = jobs.select().where(jobs.c.state == "running", jobs.c.heartbeat_at < time.time() - CLAIM_SECONDS)
    for job in conn.execute(silent.with_for_update(skip_locked=True)).all():
        fail(conn, job, "The worker stopped answering. It may have run out of memory.", retry=True)


def requeue_running(conn: Connection) -> None:
    """For a start at which no worker can be alive. Being shut down is not the job's failure."""
    conn.execute(jobs.update().where(jobs.c.state == "running").values(state="queued", sent_at=None))


def mark_sent(conn: Connection) -> Sequence[Row]:
    """The queued jobs whose message was never sent, or may have been lost."""
    now = time.time()
    due = jobs.update().where(jobs.c.state == "queued", sa.func.coalesce(jobs.c.sent_at, 0) < now - RESEND_SECONDS)
    return conn.execute(due.values(sent_at=now).returning(jobs.c.id, jobs.c.queue)).all()


def of_campaign(conn: Connection, campaign_id: int) -> Sequence[Row]:
    """The campaign's jobs that are under way, or whose outcome it has yet to take in."""
    return conn.execute(jobs.select().where(jobs.c.campaign_id == campaign_id).order_by(jobs.c.id)).all()


def forget(conn: Connection, *job_ids: int) -> None:
    """Remove jobs. One that is running stops, as if cancelled."""
    conn.execute(jobs.delete().where(jobs.c.id.in_(job_ids)))


def report_worker(conn: Connection, name: str, queue: str) -> None:
    now = time.time()
    report = insert(conn, workers).values(name=name, queue=queue, seen_at=now)
    conn.execute(report.on_conflict_do_update(index_elements=["name"], set_={"seen_at": now}))


def staffed_queues(conn: Connection) -> set[str]:
    return set(conn.scalars(sa.select(workers.c.queue).where(workers.c.seen_at > time.time() - WORKER_SECONDS)))


def warning(conn: Connection, job: Row) -> str | None:
    """Why a job is not moving, if it is not."""
    if job.state not in ACTIVE or time.time() - job.created_at < 3:
        return None
    service = job.queue.partition(".")[0]
    if job.queue not in staffed_queues(conn):
        return f"No {service} worker is running, so the {job.kind} job has to wait. Start the {service} service."
    return f"The {job.kind} job is waiting for the {service} to finish other work." if job.state == "queued" else None
