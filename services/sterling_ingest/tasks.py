"""The ingest service's jobs."""

from contextlib import suppress
from typing import Any

from sterling.core.errors import NotFound
from sterling.store import erasure, jobs, pools
from sterling.worker import Handler, Job
from sterling_ingest import erasing, importing, previewing, webhooks
from sterling_ingest.items import Deletion


def erase(job: Job) -> dict[str, Any]:
    if job.row.result:  # an earlier attempt got to the end
        return dict(job.row.result)
    with job.db.read() as conn:
        pool = pools.get(conn, job.payload["pool_id"])
    deletions = [Deletion(post=post) for post in job.payload["posts"]]
    deletions += [Deletion(author=author) for author in job.payload["authors"]]
    result = {"erased": erasing.erase(job.db, job.write, pool, deletions)}
    with job.write() as conn:
        jobs.amend(conn, job.row.id, result=result, payload={"pool_id": pool.id})  # it named the authors
    erasure.empty_log(job.db)
    return result


def purge(job: Job) -> dict[str, Any]:
    with suppress(NotFound):  # an earlier attempt got to the end
        importing.discard_unseen(job.write, job.payload["pool_id"])
    with job.write() as conn:
        pools.delete(conn, job.payload["pool_id"])
    erasure.empty_log(job.db)
    return {}


HANDLERS: dict[str, Handler] = {
    "import": importing.run,
    "preview": previewing.preview,
    "erase": erase,
    "purge": purge,
    "notify": webhooks.notify,
}
