"""Following and cancelling jobs."""

import time
from typing import Any

from marshmallow import Schema, fields, validate
from sqlalchemy import Connection

from sterling.core.errors import Invalid
from sterling.store import jobs
from sterling.store.db import Row
from sterling_coordinator.api import blueprint
from sterling_coordinator.context import Context, context

routes = blueprint("jobs", "Work that runs in the background")


class Job(Schema):
    id = fields.Integer(required=True)
    kind = fields.String(required=True)
    state = fields.String(required=True, validate=validate.OneOf([*jobs.ACTIVE, "done", "failed", "cancelled"]))
    progress = fields.Float(required=True)
    seconds_left = fields.Float(allow_none=True)
    error = fields.String(allow_none=True)
    warning = fields.String(allow_none=True, metadata={"description": "Why the job is not moving, if it is not."})
    result = fields.Dict(allow_none=True)


def describe(conn: Connection, job: Row) -> dict[str, Any]:
    timed = job.state == "running" and job.progress > 0.02
    return {
        **{name: getattr(job, name) for name in ("id", "kind", "state", "progress", "result")},
        "seconds_left": (job.heartbeat_at - job.started_at) * (1 / job.progress - 1) if timed else None,
        "error": job.error if job.state == "failed" else None,
        "warning": jobs.warning(conn, job),
    }


def wait_for(ctx: Context, job: Row, seconds: float) -> dict[str, Any] | None:
    """The result of a short job, or None if it takes longer or has no worker."""
    ctx.wake.set()
    deadline = time.time() + seconds
    while job.state in jobs.ACTIVE:
        time.sleep(0.05)
        with ctx.db.read() as conn:
            job = jobs.get(conn, job.id)
            if time.time() > deadline or (jobs.warning(conn, job) and job.queue not in jobs.staffed_queues(conn)):
                return None
    if job.state != "done":
        raise Invalid(job.error or f"The {job.kind} job was cancelled.")
    result: dict[str, Any] = job.result
    return result


@routes.get("/jobs/<int(max=2147483647):job_id>")
@routes.response(200, Job)
def show(job_id: int) -> dict[str, Any]:
    """Show a job"""
    with context().db.read() as conn:
        return describe(conn, jobs.get(conn, job_id))


@routes.post("/jobs/<int(max=2147483647):job_id>/retry")
@routes.response(202, Job)
def retry(job_id: int) -> dict[str, Any]:
    """Try a failed job again"""
    with context().db.write() as conn:
        jobs.retry(conn, jobs.get(conn, job_id))
        return describe(conn, jobs.get(conn, job_id))


@routes.post("/jobs/<int(max=2147483647):job_id>/cancel")
@routes.response(200, Job)
def cancel(job_id: int) -> dict[str, Any]:
    """Cancel a job"""
    with context().db.write() as conn:
        jobs.cancel(conn, job_id)
        return describe(conn, jobs.get(conn, job_id))
