"""The loop that every worker service runs: claim a job, keep its claim alive, record how it ended."""

import errno
import importlib
import itertools
import logging
import multiprocessing
import os
import socket
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from sqlalchemy import Connection

from sterling import logs, processes
from sterling.core.errors import SterlingError, Unavailable
from sterling.settings import Settings
from sterling.store import jobs
from sterling.store.artifacts import Artifacts
from sterling.store.db import Database, Outage, Row, as_outage
from sterling.store.jobs import Setback

log = logging.getLogger(__name__)

LANES = ("interactive", "batch")
POLL_SECONDS = 0.1
POLL_SECONDS_WITH_BROKER = 10.0  # so that work goes on while Redis is away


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
T = TypeVar("T")
_running: ContextVar[Job | None] = ContextVar("job", default=None)


def _open(settings: Settings) -> tuple[Database, Artifacts]:
    db = Database(settings.database_url, idle_seconds=jobs.CLAIM_SECONDS)
    return db, Artifacts.of(settings)


def _write(db: Database, statement: Callable[..., T], *arguments: object) -> T:
    """One transaction, as soon as the database takes it."""

    def attempt() -> T:
        with db.write() as conn:
            return statement(conn, *arguments)

    return processes.until_reached(attempt)


def give_way() -> None:
    """Call it where a long job has just saved its progress: another campaign's job then gets its turn."""
    if (job := _running.get()) and _write(job.db, jobs.give_way, job.row):
        raise ClaimLost


@contextmanager
def _heartbeats(job: Job) -> Iterator[None]:
    ended = threading.Event()

    def beat() -> None:
        while not ended.wait(jobs.HEARTBEAT_SECONDS):
            job.lost = not _write(job.db, jobs.heartbeat, job.row, job.fraction)

    threading.Thread(target=beat, daemon=True).start()
    try:
        yield
    finally:
        ended.set()


def execute(handler: Handler, job: Job) -> None:
    """Run a claimed job to its end. This is the boundary at which every error is caught and recorded."""
    row, began = job.row, time.monotonic()
    running, ids = _running.set(job), logs.ids.set({"job": row.id, "campaign": row.campaign_id, "kind": row.kind})
    try:
        with _heartbeats(job):
            result = handler(job)
        _write(job.db, jobs.finish, row, result)
        level = logging.INFO if row.queue.endswith("batch") else logging.DEBUG
        log.log(level, "job done", extra={"seconds": round(time.monotonic() - began, 2)})
    except ClaimLost:
        log.info("job given up")
    except Exception as error:  # noqa: BLE001
        _write(job.db, jobs.fail, row, *_setback(row, error))
    finally:
        _running.reset(running)
        logs.ids.reset(ids)


def _setback(row: Row, error: Exception) -> tuple[str, Setback]:
    if outage := as_outage(error):
        log.warning("job put off: %s", outage)
        return str(outage), Setback.OUTAGE
    if isinstance(error, OSError) and error.errno == errno.ENOSPC:
        return f"A disk of {socket.gethostname()} is full. Free some space on it.", Setback.OUTAGE
    if isinstance(error, SterlingError):
        log.info("job refused", extra={"code": error.code})  # its message is for the user, and may quote a post
        return str(error), Setback.ERROR if isinstance(error, Unavailable) else Setback.FINAL
    log.error("job failed", exc_info=error)
    service = row.queue.partition(".")[0]
    return f"The {row.kind} job met an unexpected {type(error).__name__}. The {service} log has details.", Setback.ERROR


def _execute_alone(settings: Settings, module: str, row: Row) -> None:
    logs.configure()
    parent = multiprocessing.parent_process()
    assert parent is not None
    threading.Thread(target=lambda: (parent.join(), os._exit(1)), daemon=True).start()  # type: ignore[func-returns-value]
    execute(importlib.import_module(module).HANDLERS[row.kind], Job(row, *_open(settings)))


class Lane:
    """One process that takes the jobs of one queue, one at a time."""

    def __init__(self, settings: Settings, queue: str, handlers: Mapping[str, Handler] | str) -> None:
        self.settings, self.queue, self.handlers = settings, queue, handlers
        self.db, self.artifacts = _open(settings)
        self._busy = threading.Lock()

    def drain(self) -> None:
        with self._busy:
            while row := processes.until_reached(self._claim):
                if isinstance(self.handlers, str):
                    self._run_in_fresh_process(self.handlers, row)
                else:
                    execute(self.handlers[row.kind], Job(row, self.db, self.artifacts))

    def poll(self, seconds: float) -> None:
        while True:
            self.drain()
            time.sleep(seconds)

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
        with _heartbeats(Job(row, self.db, self.artifacts)):  # a first start waits for those imports
            process.start()
        process.join()
        if process.exitcode:
            reason = f"The {row.kind} job was killed. It may have run out of memory."
            _write(self.db, jobs.fail, row, reason, Setback.WORKER_LOST)

    def report_presence(self) -> None:
        name = f"{socket.gethostname()}/{os.getppid()}/{self.queue}"
        for turn in itertools.count():
            _write(self.db, jobs.report_worker, name, self.queue)
            if alive := os.environ.get("STERLING_ALIVE"):  # for a container's health check
                Path(alive).touch()
            if turn % 30 == 0:
                with suppress(Outage):
                    self.artifacts.tidy()
            time.sleep(jobs.WORKER_SECONDS / 3)


def _run_lane(settings: Settings, queue: str, handlers: Mapping[str, Handler] | str) -> None:
    if queue.endswith("batch"):
        os.nice(3)  # people wait on the other lane and on the coordinator
    lane = Lane(settings, queue, handlers)
    threading.Thread(target=lane.report_presence, daemon=True).start()
    if settings.broker_url:
        from sterling.broker import TASK, celery_app

        app = celery_app(settings.broker_url)

        def look(job_id: int) -> None:
            """A message is only a prompt to look, so a lost, late or repeated one does no harm."""
            lane.drain()

        app.task(name=TASK)(look)
        threading.Thread(target=lane.poll, args=(POLL_SECONDS_WITH_BROKER,), daemon=True).start()
        app.Worker(
            queues=[queue], pool="solo", quiet=True, without_mingle=True, without_gossip=True, without_heartbeat=True
        ).start()
    else:
        lane.poll(POLL_SECONDS)


def run_worker(service: str, handlers: Mapping[str, Handler] | str, *extras: Callable[[Settings], None]) -> None:
    """Run a worker service: a process for each lane, and one for each of `extras`.

    Give `handlers` as the name of a module that has `HANDLERS` to run each job in a fresh process.
    """
    settings = processes.start_service()
    lanes = [partial(_run_lane, settings, f"{service}.{lane}", handlers) for lane in LANES]
    processes.supervise(*lanes, *(partial(extra, settings) for extra in extras))
