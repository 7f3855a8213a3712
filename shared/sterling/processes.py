"""Running a service: its log, its child processes and its HTTP server."""

import logging
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from multiprocessing.connection import wait
from typing import Any, TypeVar

from sqlalchemy.exc import DBAPIError

from sterling import logs
from sterling.core.errors import SterlingError
from sterling.settings import Settings, prepare_folder
from sterling.store.db import Database, Outage, as_outage

log = logging.getLogger(__name__)
T = TypeVar("T")


def start_service() -> Settings:
    """What every service does first."""
    logs.configure()
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")  # threads that spin make training crawl on a busy machine
    if launcher := os.environ.get("STERLING_EMBEDDED"):
        exit_with(int(launcher), whole_group=True)
    try:
        settings = Settings.from_env()
        prepare_folder(settings.data)
        db = Database(settings.database_url)
        until_reached(db.migrate)
    except SterlingError as error:
        sys.exit(f"Error: {error}")
    db.engine.dispose()  # a connection must not cross a fork
    return settings


def until_reached(work: Callable[[], T]) -> T:
    """Do the work, waiting out any outage."""
    while True:
        try:
            return work()
        except (DBAPIError, Outage) as error:
            if not (outage := as_outage(error)):
                raise
            log.warning("%s", outage, extra={"cause": str(getattr(error, "orig", "")).partition("\n")[0] or None})
            time.sleep(1)


def exit_with(parent: int, *, whole_group: bool = False) -> None:
    """Leave no orphan, even when the parent is killed outright."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os.kill(-os.getpid() if whole_group else os.getpid(), signal.SIGKILL)

    threading.Thread(target=watch, daemon=True).start()


def supervise(*targets: Callable[[], None]) -> None:
    """Run each target in a process of its own, and start again any that ends, until told to stop."""

    parent = os.getpid()

    def child(target: Callable[[], None]) -> None:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        exit_with(parent)
        target()

    def start(target: Callable[[], None]) -> multiprocessing.process.BaseProcess:
        process = multiprocessing.get_context("fork").Process(target=child, args=(target,))
        process.start()
        return process

    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    running = [start(target) for target in targets]
    try:
        while wait([process.sentinel for process in running]):
            time.sleep(1)
            for i, process in enumerate(running):
                if not process.is_alive():
                    log.warning("a process ended with code %s and is started again", process.exitcode)
                    running[i] = start(targets[i])
    finally:
        for process in running:
            process.kill()  # safe at any moment: its job goes back to the queue


def serve_http(make_app: Callable[[], Any], bind: str, *, threads: int) -> None:
    from gunicorn.app.base import BaseApplication

    options = {
        "bind": bind,
        "worker_class": "gthread",
        "threads": threads,
        "timeout": 120,
        "limit_request_line": 8190,
        "graceful_timeout": 3,
        "loglevel": "warning",
        "control_socket_disable": True,
    }

    class Server(BaseApplication):  # type: ignore[misc]
        def load_config(self) -> None:
            for name, value in options.items():
                self.cfg.set(name, value)

        def load(self) -> Any:
            return until_reached(make_app)  # a worker that fails to boot takes the whole server down

    Server().run()
