"""The loop that every worker service runs: claim a job, keep its claim alive, record how it ended."""

import errno
import logging
import multiprocessing
import os
import socket
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any

from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError

from sterling import processes
from sterling.core.errors import SterlingError, Unavailable
from sterling.settings import Settings
from sterling.store import jobs
from sterling.store.artifacts import Artifacts
from sterling.store.db import Database, Row

log = logging.getLogger(__name__)

LANES = ("interactive", "batch")
POLL_SECONDS = 0.1


class ClaimLost(Exception):
    """The job was cancelled, or given to another worker."""


class Job:
    """What a handler gets. It may run more than once for the same job, so it must be safe to repeat."""

    def __init__(self, row: Row, db: Database, artifacts: Artifacts) -> None:
        self.row, self.db, self.artifacts = row, db, artifacts
        self.payload: dict[str, Any] = row.payload
        self.fraction = 0.0
        self.lost = False

    def progress(self, fraction: float) -> None:
        """Cheap, so call it often: it is also where a cancelled job stops."""
        self.fraction = fraction
        if self.lost:
            raise ClaimLost

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """A transaction that only the job's present holder can begin."""
        with self.db.write() as conn:
            if not jobs.heartbeat(conn, self.row, self.fraction):
                raise ClaimLost
            yield conn


Handler = Callable[[Job], dict[str, Any]]


def _open(settings: Settings) -> tuple[Database, Artifacts]:
    return Database(settings.database_url), Artifacts(settings.artifacts_url, settings.data / "cache")


def execute(handler: Handler, job: Job) -> None:
    """Run a claimed job to its end. This is the boundary at which every error is caught and recorded."""
    row, ended = job.row, threading.Event()

    def beat() -> None:
        while not ended.wait(jobs.HEARTBEAT_SECONDS):
            with _outage_logged(), job.db.write() as conn:
                job.lost = not jobs.heartbeat(conn, row, job.fraction)

    threading.Thread(target=beat, daemon=True).start()
    try:
        result = handler(job)
        with job.db.write() as conn:
            jobs.finish(conn, row, result)
        level = logging.INFO if row.queue.endswith("batch") else logging.DEBUG
        seconds = time.time() - row.started_at
        log.log(level, "job=%d campaign=%s kind=%s done seconds=%.1f", row.id, row.campaign_id, row.kind, seconds)
    except ClaimLost:
        log.info("job=%d campaign=%s kind=%s given up", row.id, row.campaign_id, row.kind)
    except Exception as error:
        if isinstance(error, SterlingError):
            reason, retry = str(error), isinstance(error, Unavailable)
        else:
            log.exception("job=%d campaign=%s kind=%s failed", row.id, row.campaign_id, row.kind)
            reason, retry = f"The {row.kind} job met an unexpected {type(error).__name__}; the log has details.", True
            if isinstance(error, OSError) and error.errno == errno.ENOSPC:
                reason = "The disk is full. Free some space and try again."
        with job.db.write() as conn:
            jobs.fail(conn, row, reason, retry=retry)
    finally:
        ended.set()


@contextmanager
def _outage_logged() -> Iterator[None]:
    try:
        yield
    except DBAPIError as error:
        log.warning("the database did not take a request: %s", type(error.orig).__name__)
        time.sleep(1)


def _execute_alone(settings: Settings, module: str, row: Row) -> None:
    import importlib

    processes.configure_logging()
    parent = multiprocessing.parent_process()
    assert parent is not None
    threading.Thread(target=lambda: (parent.join(), os._exit(1)), daemon=True).start()  # type: ignore[func-returns-value]
    execute(importlib.import_module(module).HANDLERS[row.kind], Job(row, *_open(settings)))


class Lane:
    """One process that takes the jobs of one queue, one at a time."""

    def __init__(self, settings: Settings, queue: str, handlers: Mapping[str, Handler] | str) -> None:
        self.settings, self.queue, self.handlers = settings, queue, handlers
        self.db, self.artifacts = _open(settings)

    def drain(self) -> None:
        with _outage_logged():
            while row := self._claim():
                if isinstance(self.handlers, str):
                    self._run_in_fresh_process(self.handlers, row)
                else:
                    execute(self.handlers[row.kind], Job(row, self.db, self.artifacts))

    def _claim(self) -> Row | None:
        with self.db.read() as conn:  # looking first keeps an idle worker off SQLite's write lock
            if not jobs.any_waiting(conn, self.queue):
                return None
        with self.db.write() as conn:
            return jobs.claim(conn, self.queue)

    def _run_in_fresh_process(self, module: str, row: Row) -> None:
        """Memory, and above all GPU memory, goes back to the system after each job."""
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload([module])  # so the slow imports happen once
        process = context.Process(target=_execute_alone, args=(self.settings, module, row))
        process.start()
        process.join()
        if process.exitcode:
            with self.db.write() as conn:
                jobs.fail(conn, row, f"The {row.kind} job was killed. It may have run out of memory.", retry=True)

    def report_presence(self) -> None:
        while True:
            with _outage_logged(), self.db.write() as conn:
                jobs.report_worker(conn, f"{socket.gethostname()}/{self.queue}", self.queue)
            time.sleep(jobs.WORKER_SECONDS / 3)


def _run_lane(settings: Settings, queue: str, handlers: Mapping[str, Handler] | str) -> None:
    if queue.endswith("batch"):
        os.nice(10)  # people wait on the other lane and on the coordinator
    lane = Lane(settings, queue, handlers)
    threading.Thread(target=lane.report_presence, daemon=True).start()
    if settings.broker_url:
        from sterling.broker import TASK, celery_app

        app = celery_app(settings.broker_url)
        # A message is only a prompt to look, so a lost, late or repeated one does no harm.
        app.task(name=TASK)(lambda job_id: lane.drain())
        app.Worker(
            queues=[queue], pool="solo", quiet=True, without_mingle=True, without_gossip=True, without_heartbeat=True
        ).start()
    else:
        while True:
            lane.drain()
            time.sleep(POLL_SECONDS)


def run_worker(service: str, handlers: Mapping[str, Handler] | str, *extras: Callable[[Settings], None]) -> None:
    """Run a worker service: a process for each lane, and one for each of `extras`.

    Give `handlers` as the name of a module that has `HANDLERS` to run each job in a fresh process.
    """
    settings = processes.start_service()
    lanes = [partial(_run_lane, settings, f"{service}.{lane}", handlers) for lane in LANES]
    processes.supervise(*lanes, *(partial(extra, settings) for extra in extras))
