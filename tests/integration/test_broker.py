"""A worker on Celery hears of jobs again after Redis has been away, and works on while it is."""

import multiprocessing
import time
from contextlib import contextmanager

import pytest
from servers import Redis, until

from sterling import broker, worker
from sterling.settings import Settings
from sterling.store import jobs

QUEUE = "ingest.interactive"
pytestmark = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


def lane(settings, poll_seconds, gate):
    worker.POLL_SECONDS_WITH_BROKER = poll_seconds
    worker._run_lane(settings, QUEUE, {"wait": lambda job: {"passed": gate.wait()}})


@contextmanager
def running_lane(database_url, folder, redis, poll_seconds):
    """Yields the event that lets its jobs end."""
    spawn = multiprocessing.get_context("spawn")
    settings, gate = Settings(folder, database_url, str(folder / "artifacts"), broker_url=redis.url), spawn.Event()
    (process := spawn.Process(target=lane, args=(settings, poll_seconds, gate))).start()
    try:
        until(lambda: redis.has_queue(QUEUE))
        yield gate
    finally:
        process.kill()
        process.join()


def enqueue(db, redis=None):
    with db.write() as conn:
        job = jobs.enqueue(conn, QUEUE, "wait", {})
    if redis:
        with broker.celery_app(redis.url) as app:
            app.send_task(broker.TASK, [job.id], queue=QUEUE)
    return job


def reaches(db, job, state):
    def check():
        with db.read() as conn:
            return jobs.get(conn, job.id).state == state

    return until(check, 60)


def test_a_job_that_ends_while_redis_is_away_does_not_leave_its_worker_deaf(db, database_url, tmp_path):
    with Redis() as redis, running_lane(database_url, tmp_path, redis, poll_seconds=10**6) as gate:
        for _ in range(2):  # Celery's defaults survive the first outage only
            gate.clear()
            reaches(db, enqueue(db, redis), "running")
            redis.crash()
            gate.set()
            time.sleep(1)  # for the worker to end the job, and acknowledge its message
            redis.start()
            assert reaches(db, enqueue(db, redis), "done")


def test_jobs_run_while_redis_is_away(db, database_url, tmp_path):
    with Redis() as redis, running_lane(database_url, tmp_path, redis, poll_seconds=0.2) as gate:
        redis.crash()
        gate.set()
        assert reaches(db, enqueue(db), "done")
