"""Clears away what cancelled and failed imports leave behind, and previews and labelled files that nobody uses."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from sqlalchemy import Connection

from sterling import processes
from sterling.core.errors import Conflict, NotFound
from sterling.settings import Settings
from sterling.store import jobs, pools
from sterling.store.artifacts import Artifacts
from sterling.store.db import Database
from sterling_ingest.importing import discard_unseen

KEPT_SECONDS = 3600  # time to go on from a preview, or to retry an import whose worker failed
LABELLED_SECONDS = 86_400  # time to start a campaign with a labelled file


def run_forever(settings: Settings) -> None:
    db, artifacts = Database(settings.database_url), Artifacts.of(settings)
    while True:
        processes.until_reached(lambda: sweep(db, artifacts, time.time()))
        time.sleep(30)


def sweep(db: Database, artifacts: Artifacts, now: float) -> None:
    with db.read() as conn:
        ended = pools.ended_uploads(conn, now - KEPT_SECONDS)
        forsaken = pools.forsaken(conn, now - LABELLED_SECONDS)
    for pool_id in forsaken:
        with db.write() as conn:
            pools.retire(conn, pool_id)
    for job in ended:
        if job.kind == "import" and job.state != "done":
            _discard(db, job.payload["pool_id"])
        with db.read() as conn:
            if not pools.upload_in_use(conn, job.payload["upload"]):
                artifacts.delete(job.payload["upload"])
        with db.write() as conn:
            if job.kind == "preview":
                jobs.amend(conn, job.id, result={})
            jobs.amend(conn, job.id, payload=job.payload | {"cleared": "yes"})


def _discard(db: Database, pool_id: int) -> None:
    @contextmanager
    def while_idle() -> Iterator[Connection]:
        with db.write() as conn:
            pools.get(conn, pool_id, lock=True)
            if pools.being_written(conn, pool_id):
                raise Conflict("The next import clears up for itself.")
            yield conn

    with suppress(Conflict, NotFound):
        discard_unseen(while_idle, pool_id)
