"""The four services as child processes on one data folder, with SQLite and no broker."""

import fcntl
import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterable, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO, Self

import httpx
from sqlalchemy.exc import DBAPIError

from sterling import Client
from sterling.core.errors import Conflict, Unavailable
from sterling.settings import prepare_folder
from sterling.store import jobs
from sterling.store.db import Database

SERVICES = ("coordinator", "ingest", "trainer", "inference")


class Stack:
    """`with Stack(folder) as stack:` starts Sterling, on a free port unless one is given, and stops it afterwards."""

    def __init__(
        self,
        data: Path,
        host: str = "127.0.0.1",
        port: int = 0,
        *,
        services: Iterable[str] = SERVICES,
        env: Mapping[str, str] | None = None,
        log: IO[bytes] | None = None,
    ) -> None:
        self.data, self.host, self.port = data.resolve(), host, port
        self.services, self.log = tuple(services), log
        self.env = {"STERLING_DATABASE_URL": f"sqlite:///{self.data / 'sterling.db'}", **(env or {})}
        self.children: dict[str, subprocess.Popen[bytes]] = {}

    def __enter__(self) -> Self:
        with ExitStack() as cleanup:
            prepare_folder(self.data)
            self._lock(cleanup.enter_context((self.data / "lock").open("w")))
            # Listening here, and handing the sockets down, means that no other program can take a port in between.
            self.sockets = {
                "coordinator": cleanup.enter_context(_listen(self.host, self.port)),
                "inference": cleanup.enter_context(_listen("127.0.0.1", 0)),
            }
            host = "127.0.0.1" if self.host == "0.0.0.0" else self.host
            self.url = f"http://{host}:{self.sockets['coordinator'].getsockname()[1]}"
            self._prepare_database()
            cleanup.callback(self._stop_all)
            for service in self.services:
                self.start(service)
            self._wait_until_healthy()
            self.token = (self.data / "admin-token").read_text().strip()
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def client(self) -> Client:
        return Client(self.url, self.token)

    def _lock(self, file: IO[str]) -> None:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise Conflict(f"Another Sterling is already running on {self.data}.") from None

    def _prepare_database(self) -> None:
        db = Database(self.env["STERLING_DATABASE_URL"])
        try:
            db.migrate()
            with db.write() as conn:
                jobs.requeue_running(conn)
        except DBAPIError as error:
            cause = str(error.orig).partition("\n")[0]
            raise Unavailable(f"The database {db.engine.url.database} cannot be opened: {cause}.") from error
        db.engine.dispose()

    def start(self, service: str) -> None:
        listening = [self.sockets[service].fileno()] if service in self.sockets else []
        env = {
            "STERLING_PUBLIC_URL": self.url,
            **os.environ,
            "STERLING_EMBEDDED": str(os.getpid()),
            "STERLING_DATA": str(self.data),
            "STERLING_BIND": "".join(f"fd://{number}" for number in listening),
            "STERLING_INFERENCE_URL": f"http://127.0.0.1:{self.sockets['inference'].getsockname()[1]}",
            **self.env,
        }
        self.children[service] = subprocess.Popen(
            [sys.executable, "-P", "-m", f"sterling_{service}"],
            env=env,
            pass_fds=listening,
            stdin=subprocess.DEVNULL,
            stdout=self.log or sys.__stderr__,
            stderr=self.log,
            process_group=0,
        )

    def stop(self, service: str) -> None:
        """End a service and all its processes. Every write is a transaction, so no moment is a bad one."""
        child = self.children.pop(service)
        with suppress(ProcessLookupError):
            os.killpg(child.pid, signal.SIGKILL)
        child.wait()

    def revive(self) -> None:
        for service, child in list(self.children.items()):
            if child.poll() is not None:
                self.stop(service)
                self.start(service)

    def _stop_all(self) -> None:
        for service in list(self.children):
            self.stop(service)

    def _wait_until_healthy(self) -> None:
        while True:
            for service, child in self.children.items():
                if child.poll() is not None:
                    raise Unavailable(f"The {service} service did not start. Its log says why.")
            with suppress(httpx.TransportError):
                if httpx.get(f"{self.url}/healthz", timeout=1, trust_env=False, verify=False).is_success:
                    return
            time.sleep(0.05)


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), backlog=1024)
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno and error.errno > 0 else "unknown address"
        raise Conflict(f"Cannot listen on {host}:{port} ({reason}). Choose another --host or --port.") from error
