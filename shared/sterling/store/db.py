"""Connections and transactions that behave alike on Postgres and SQLite."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import orjson
import sqlalchemy as sa
from sqlalchemy import Connection
from sqlalchemy.dialects import postgresql, sqlite

from sterling.core.errors import Conflict, Unavailable

Row = sa.Row[*tuple[Any, ...]]
MIGRATION_LOCK = 0x5732
_NOTICE_A_DEAD_SERVER = {"connect_timeout": 10, "keepalives_idle": 20, "keepalives_interval": 5, "keepalives_count": 3}


class Outage(Unavailable):
    """The database, the artifact store or a disk is at fault. The same work will succeed once it is back."""


def as_outage(error: BaseException) -> Outage | None:
    # A pending rollback is what a commit meets when its connection was lost earlier in the transaction.
    lost = isinstance(error, sa.exc.OperationalError | sa.exc.PendingRollbackError)
    if lost or getattr(error, "connection_invalidated", False):
        return Outage("The database cannot be reached, or its disk is full.")
    return error if isinstance(error, Outage) else None


class Database:
    def __init__(self, url: str, *, idle_seconds: float = 0) -> None:
        """With `idle_seconds`, Postgres ends a write that falls silent, so that a frozen process holds no lock."""
        self.is_sqlite, self.idle_seconds = url.startswith("sqlite"), idle_seconds
        self.engine = sa.create_engine(
            url.replace("postgres://", "postgresql://").replace("postgresql://", "postgresql+psycopg2://"),
            connect_args={} if self.is_sqlite else _NOTICE_A_DEAD_SERVER,
            pool_size=8,
            max_overflow=32,
            pool_pre_ping=not self.is_sqlite,
            hide_parameters=True,  # they hold post text and secrets, and errors are logged
            json_serializer=lambda value: orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY).decode(),
            json_deserializer=orjson.loads,
        )
        if self.is_sqlite:
            sa.event.listen(self.engine, "connect", _configure_sqlite)

    @contextmanager
    def read(self) -> Iterator[Connection]:
        with self.engine.connect() as conn:
            if self.is_sqlite:
                conn.exec_driver_sql("BEGIN")
            yield conn

    @contextmanager
    def snapshot(self) -> Iterator[Connection]:
        """A read in which every statement sees the same moment: that of the first."""
        with self.read() as conn:
            yield conn if self.is_sqlite else conn.execution_options(isolation_level="REPEATABLE READ")

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """A transaction that commits when the block ends. SQLite has one writer, so keep it near 50 ms."""
        with self.engine.begin() as conn:
            if self.is_sqlite:
                conn.exec_driver_sql("BEGIN IMMEDIATE")
            elif self.idle_seconds:
                conn.exec_driver_sql(f"SET LOCAL idle_in_transaction_session_timeout = {self.idle_seconds * 1000:.0f}")
            yield conn

    def migrate(self) -> None:
        """Bring the schema up to date. Of several services that start together, one does the work."""
        with self.write() as conn:
            upgrade(conn)


def revision(conn: Connection) -> str:
    return str(conn.exec_driver_sql("SELECT version_num FROM alembic_version").scalar_one())


def upgrade(conn: Connection, revision: str = "head") -> None:
    from alembic import command
    from alembic.config import Config
    from alembic.util import CommandError

    config = Config(attributes={"connection": conn})
    config.set_main_option("script_location", str(Path(__file__).parent / "migrations").replace("%", "%%"))
    if conn.dialect.name != "sqlite":
        conn.execute(sa.select(sa.func.pg_advisory_xact_lock(MIGRATION_LOCK)))
    try:
        command.upgrade(config, revision)
    except CommandError as error:
        raise Conflict("This data was written by a newer Sterling. Upgrade Sterling to open it.") from error


def _configure_sqlite(connection: sqlite3.Connection, _: object) -> None:
    connection.isolation_level = None  # transactions are begun explicitly
    for pragma in ("busy_timeout=60000", "synchronous=FULL", "foreign_keys=ON", "secure_delete=ON"):
        connection.execute(f"PRAGMA {pragma}")
    while True:
        try:
            connection.execute("PRAGMA journal_mode=WAL")
            return
        except sqlite3.OperationalError as error:  # a new file's switch to WAL does not wait for the lock
            if error.sqlite_errorname != "SQLITE_BUSY":
                raise
            time.sleep(0.05)


def insert(conn: Connection, table: sa.Table) -> postgresql.Insert | sqlite.Insert:
    """An INSERT that has `on_conflict_do_nothing` and `on_conflict_do_update`."""
    return sqlite.insert(table) if conn.dialect.name == "sqlite" else postgresql.insert(table)
