"""The job queue's promises, on both databases."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from servers import until
from sqlalchemy.exc import OperationalError, PendingRollbackError

from sterling import worker
from sterling.core.errors import Invalid
from sterling.store import jobs
from sterling.store.db import Database, Outage
from sterling.store.tables import campaigns, pools
from sterling.store.tables.jobs import jobs as table
from sterling_coordinator.api import describe

QUEUE = "ingest.batch"


def enqueue(db, **options):
    with db.write() as conn:
        return jobs.enqueue(conn, QUEUE, "import", {}, **options)


def claim(db):
    with db.write() as conn:
        return jobs.claim(conn, QUEUE)


def stored(db, job):
    with db.read() as conn:
        return jobs.get(conn, job.id)


def change(db, **values):
    with db.write() as conn:
        conn.execute(table.update().values(values))


def expire(db):
    change(db, heartbeat_at=0)
    with db.write() as conn:
        jobs.expire_claims(conn)


def run(db, handler):
    change(db, due_at=0)
    worker.execute(handler, worker.Job(row := claim(db), db, None))
    return stored(db, row)


def raising(error):
    def handler(job):
        raise error

    return handler


def test_each_job_goes_to_one_of_many_workers(db):
    queued = [enqueue(db).id for _ in range(40)]
    with ThreadPoolExecutor(8) as pool:
        taken = pool.map(lambda _: [row.id for row in iter(lambda: claim(db), None)], range(8))
    assert sorted(job_id for ids in taken for job_id in ids) == queued


def test_a_worker_that_lost_its_claim_cannot_write(db):
    enqueue(db)
    stale = worker.Job(claim(db), db, None)
    expire(db)
    fresh = claim(db)
    with pytest.raises(worker.ClaimLost), stale.write():
        pass
    worker.execute(lambda job: {"from": "stale"}, stale)
    assert stored(db, fresh).state == "running"
    worker.execute(lambda job: {"from": "fresh"}, worker.Job(fresh, db, None))
    assert stored(db, fresh).result == {"from": "fresh"}


@pytest.mark.parametrize(
    ("error", "attempts", "reason"),
    [
        (Invalid("No text column."), 1, "No text column."),
        (KeyError("x"), 3, "KeyError"),
        (Outage("Full."), 60, "Full."),
    ],
)
def test_a_job_that_cannot_succeed_fails_with_a_reason_and_can_be_retried(db, api, error, attempts, reason):
    job = enqueue(db)
    states = [run(db, raising(error)).state for _ in range(attempts)]
    assert states == ["queued"] * (attempts - 1) + ["failed"]
    assert reason in api.get(f"/api/v1/jobs/{job.id}").json["error"]
    assert api.post(f"/api/v1/jobs/{job.id}/retry").json["state"] == "queued"
    assert run(db, lambda job: {}).state == "done"
    assert api.post(f"/api/v1/jobs/{job.id}/retry").status_code == 409


def test_a_job_that_kills_every_worker_fails_in_the_end(db):
    job = enqueue(db)
    while claim(db):
        expire(db)
    assert (stored(db, job).state, stored(db, job).claim) == ("failed", 10)


def test_an_outage_puts_a_job_off_and_says_why(db, api):
    job = enqueue(db)
    change(db, claim=20, created_at=0)
    run(db, raising(Outage("The disk is full.")))
    assert claim(db) is None
    assert "No ingest worker" in api.get(f"/api/v1/jobs/{job.id}").json["warning"]
    with db.write() as conn:
        jobs.report_worker(conn, "a", QUEUE)
    assert "The disk is full." in api.get(f"/api/v1/jobs/{job.id}").json["warning"]


def test_a_long_job_gives_way_to_another_campaign(db):
    with db.write() as conn:
        conn.execute(pools.pools.insert().values(id=1, name="p"))
        fields = {"pool_id": 1, "labels": [], "budget": 1, "options": {}, "progress": {}}
        conn.execute(campaigns.campaigns.insert(), [{"id": n, "name": str(n), **fields} for n in (1, 2)])

    def at_a_checkpoint(job):
        worker.give_way()
        return {}

    enqueue(db, campaign_id=1)
    long = enqueue(db, campaign_id=1)
    assert run(db, at_a_checkpoint).state == "done"  # not to its own campaign
    other = enqueue(db, campaign_id=2)
    assert run(db, at_a_checkpoint).failures == 0
    assert [claim(db).id, claim(db).id] == [other.id, long.id]


def test_a_long_queue_is_sent_once_and_then_only_its_first_job(db):
    first, *rest = (enqueue(db).id for _ in range(5))
    sent = []
    for _ in range(2):
        with db.write() as conn:
            sent.append(sorted(row.id for row in jobs.mark_sent(conn)))
        change(db, sent_at=0)
    assert sent == [[first, *rest], [first]]


def test_a_worker_whose_clock_is_behind_keeps_its_claim(postgres, monkeypatch):
    db = Database(postgres.create_database())
    db.migrate()
    enqueue(db)
    with monkeypatch.context() as behind:
        behind.setattr(time, "time", lambda: 1.0)
        job = claim(db)
    with db.write() as conn:
        jobs.expire_claims(conn)
    assert stored(db, job).state == "running"


@pytest.mark.parametrize("database_url", ["postgres"], indirect=True)
def test_a_worker_frozen_inside_a_write_loses_its_locks(db, database_url):
    enqueue(db)
    job, inside, thaw = claim(db), threading.Event(), threading.Event()

    def frozen(job):
        with job.write():
            inside.set()
            thaw.wait()
        return {}

    holder = worker.Job(job, Database(database_url, idle_seconds=0.3), None)
    (thread := threading.Thread(target=worker.execute, args=(frozen, holder))).start()
    inside.wait()
    until(lambda: expire(db) or claim(db))
    thaw.set()
    thread.join()
    assert (stored(db, job).state, stored(db, job).claim) == ("running", 2)


@pytest.mark.parametrize("database_url", ["postgres"], indirect=True)
def test_a_connection_lost_inside_a_savepoint_fails_the_commit_as_an_outage(db):
    with pytest.raises(PendingRollbackError) as caught, db.write() as conn:
        jobs.enqueue(conn, QUEUE, "import", {})
        with suppress(OperationalError), conn.begin_nested():
            conn.exec_driver_sql("SELECT pg_terminate_backend(pg_backend_pid())")
    assert describe(caught.value)[0] == 503
    assert claim(db) is None
