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
from typing import Any

from sterling.core.errors import SterlingError
from sterling.settings import Settings, prepare_folder
from sterling.store.db import Database

log = logging.getLogger(__name__)


def configure_logging() -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(name)s %(message)s", level=logging.WARNING)
    for name in ("sterling", "sterling_coordinator", "sterling_ingest", "sterling_trainer", "sterling_inference"):
        logging.getLogger(name).setLevel(os.environ.get("STERLING_LOG", "info").upper())


def start_service() -> Settings:
    """What every service does first."""
    configure_logging()
    settings = Settings.from_env()
    try:
        prepare_folder(settings.data)
        db = Database(settings.database_url)
        db.migrate()
    except SterlingError as error:
        sys.exit(f"Error: {error}")
    db.engine.dispose()  # a connection must not cross a fork
    if os.environ.get("STERLING_EMBEDDED"):
        exit_with_parent()
    return settings


def exit_with_parent() -> None:
    """Leave no orphan, even when the parent is killed outright."""
    parent = os.getppid()

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def supervise(*targets: Callable[[], None]) -> None:
    """Run each target in a process of its own, and start again any that ends, until told to stop."""

    def child(target: Callable[[], None]) -> None:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        exit_with_parent()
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
        "graceful_timeout": 3,
        "loglevel": "warning",
        "control_socket_disable": True,
    }

    class Server(BaseApplication):  # type: ignore[misc]
        def load_config(self) -> None:
            for name, value in options.items():
                self.cfg.set(name, value)

        def load(self) -> Any:
            return make_app()

    Server().run()
