"""Keeps the running collectors running: a thread for each, started again from its saved position after any fault."""

import logging
import threading
import time
from contextlib import suppress
from importlib import import_module

import httpx

from sterling import processes
from sterling.core.collectors import KINDS
from sterling.core.errors import Invalid, Unavailable
from sterling.settings import Settings
from sterling.store import collectors, erasure
from sterling.store.db import Database, Row
from sterling.worker import ClaimLost
from sterling_ingest.collectors.run import Finished, Run

log = logging.getLogger(__name__)

_LONGEST_PAUSE = 300.0


def run_forever(settings: Settings) -> None:
    supervisor = Supervisor(Database(settings.database_url))
    while True:
        processes.until_reached(supervisor.step)
        time.sleep(1)


class Supervisor:
    def __init__(self, db: Database) -> None:
        self.db = db
        self.held: list[tuple[Row, threading.Event, threading.Thread]] = []

    def step(self) -> None:
        """Renew the claims that still stand, stop the rest, and take on collectors that nobody attends."""
        with self.db.read() as conn:
            if not self.held and not collectors.any_unattended(conn):
                return
        with self.db.write() as conn:
            for row, stopping, thread in self.held:
                if not (thread.is_alive() and collectors.update_held(conn, row)):
                    stopping.set()
            claimed = collectors.claim_unattended(conn)
        self.held = [entry for entry in self.held if not entry[1].is_set()]
        for row in claimed:
            thread = threading.Thread(
                target=keep_going, args=(self.db, row, stopping := threading.Event()), daemon=True
            )
            self.held.append((row, stopping, thread))
            thread.start()


def keep_going(db: Database, row: Row, stopping: threading.Event) -> None:
    """Run one collector until it is stopped or ends, and leave no trace of its token."""
    with suppress(ClaimLost):
        _until_the_end(db, row, stopping)
    if row.token:
        erasure.empty_log(db)


def _until_the_end(db: Database, row: Row, stopping: threading.Event) -> None:
    """This is the boundary at which a collector's errors are caught."""
    pause = 0.25
    while True:
        with db.read() as conn:  # the saved position, not the one that a failed attempt had reached
            saved = collectors.get(conn, row.id)
        if saved.claim != row.claim:
            return
        run = Run(db, saved, stopping)
        try:
            import_module(f"sterling_ingest.collectors.{KINDS[row.kind].module}").collect(run)
        except (Finished, Invalid) as end:
            run.update(state="finished" if isinstance(end, Finished) else "failed", message=str(end), token=None)
            return
        except ClaimLost:
            return
        except Exception as error:  # noqa: BLE001
            pause = 0.5 if run.has_saved else min(2 * pause, _LONGEST_PAUSE)
            run.wait(pause, f"{_explain(row, error)} Trying again.")


def _explain(row: Row, error: Exception) -> str:
    """Only the kind of an error is shown or logged: its text could hold a signed address or a token."""
    log.warning("collector interrupted", extra={"collector": row.id, "error": type(error).__name__})
    if isinstance(error, Unavailable):
        return str(error)
    what = "The request failed" if isinstance(error, httpx.HTTPError) else "Something unexpected happened"
    return f"{what} ({type(error).__name__})."
