"""A deployment's database and artifacts as one zip, which restores onto either kind of database and store."""

import base64
import itertools
import os
import shutil
import time
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import IO, Any
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile

import orjson
import sqlalchemy as sa
from sqlalchemy import Connection

from sterling.core.errors import Conflict, Invalid
from sterling.store import jobs
from sterling.store.artifacts import CONTENT, Artifacts
from sterling.store.db import Database, revision, upgrade
from sterling.store.tables import metadata

MANIFEST = "sterling-backup.json"
BATCH = 2000


def write(db: Database, artifacts: Artifacts, file: IO[bytes]) -> dict[str, Any]:
    """One moment of the database, and the artifacts of that moment. Nothing that writes has to wait for it."""
    with artifacts.scratch() as held, ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        # Clean-up may delete an artifact just after that moment, so they are held both before and after it.
        _hold(artifacts, held)  # slow from a remote store; the next two fetch only what is new
        keys = _hold(artifacts, held)
        with db.snapshot() as conn:
            manifest = {"revision": revision(conn), "time": time.time(), "counters": _counters(conn)}
            keys |= _hold(artifacts, held)
            tables = {str(t.name): _dump(conn, t, archive) for t in _tables(conn) if t.name != "workers"}
        for key in keys:
            for path in (held / key).rglob("*"):
                archive.write(path, f"artifacts/{path.relative_to(held)}", ZIP_STORED)
        manifest |= {"tables": tables, "artifacts": sorted(keys)}
        archive.writestr(MANIFEST, orjson.dumps(manifest))
    return manifest


def _hold(artifacts: Artifacts, folder: Path) -> set[str]:
    """Hard links keep an artifact's files, at no cost in space, whatever becomes of the artifact."""
    keys = {key for key in artifacts.every_key() if not key.startswith("checkpoints/")}
    for key in keys:
        if not (folder / key).exists():
            try:
                shutil.copytree(artifacts.path(key).parent, folder / key, copy_function=os.link)
            except OSError:
                if artifacts.exists(key):
                    raise
                shutil.rmtree(folder / key, ignore_errors=True)
    return {key for key in keys if (folder / key / CONTENT).exists()}


def _tables(conn: Connection) -> list[sa.Table]:
    """As the database has them, which for a backup before an upgrade is not as this version declares them."""
    found = sa.MetaData()
    found.reflect(conn)
    return [table for table in found.sorted_tables if table.name != "alembic_version"]


def _dump(conn: Connection, table: sa.Table, archive: ZipFile) -> int:
    # JSON stays text, which keeps its null apart from SQL's.
    columns = [sa.cast(column, sa.Text) if isinstance(column.type, sa.JSON) else column for column in table.c]
    count = 0
    with archive.open(f"tables/{table.name}.jsonl", "w", force_zip64=True) as out:
        out.write(orjson.dumps([str(column.name) for column in table.c]) + b"\n")
        for rows in conn.execute(sa.select(*columns), execution_options={"yield_per": BATCH}).partitions(BATCH):
            out.write(b"".join(orjson.dumps(tuple(row), default=_encode) + b"\n" for row in rows))
            count += len(rows)
    return count


def _encode(binary: bytes) -> dict[str, str]:
    return {"base64": base64.b64encode(binary).decode()}


def _counters(conn: Connection) -> dict[str, int]:
    """The last id that each table gave out. Artifacts are named by ids, so a deleted one must not come back."""
    if conn.dialect.name == "sqlite":
        query = "SELECT name, seq FROM sqlite_sequence"
    else:
        query = "SELECT replace(sequencename, '_id_seq', ''), last_value FROM pg_sequences WHERE last_value > 0"
    return {row[0]: row[1] for row in conn.exec_driver_sql(query)}


def restore(db: Database, artifacts: Artifacts, file: IO[bytes]) -> dict[str, Any]:
    """Fill a deployment that has no pools and is not running. If anything goes wrong, its database stays as it was."""
    db.migrate()
    try:
        with ZipFile(file) as archive, db.write() as conn:
            manifest: dict[str, Any] = orjson.loads(archive.read(MANIFEST))
            if conn.execute(metadata.tables["pools"].select().limit(1)).first():
                raise Conflict("This Sterling already has pools. Restore into a new data folder or database.")
            if jobs.staffed_queues(conn):
                raise Conflict("Sterling is running here, or was a moment ago. Stop it, then restore.")
            metadata.drop_all(conn)
            conn.exec_driver_sql("DELETE FROM alembic_version")
            upgrade(conn, manifest["revision"])
            for table in _tables(conn):
                if table.name in manifest["tables"]:
                    with archive.open(f"tables/{table.name}.jsonl") as lines:
                        _load(conn, table, lines, manifest["counters"].get(table.name, 0))
            upgrade(conn)
            jobs.requeue_running(conn)
            _unpack(archive, artifacts)
    except (BadZipFile, KeyError, zlib.error, orjson.JSONDecodeError) as error:
        raise Invalid("This is not a whole Sterling backup: it is damaged, cut short or something else.") from error
    return manifest


def _load(conn: Connection, table: sa.Table, lines: Iterable[bytes], last_id: int) -> None:
    rows = map(orjson.loads, lines)
    names = next(rows)
    untyped = sa.table(table.name, *map(sa.column, names))
    while batch := list(itertools.islice(rows, BATCH)):
        values = ([base64.b64decode(v["base64"]) if type(v) is dict else v for v in row] for row in batch)
        conn.execute(untyped.insert(), [dict(zip(names, row, strict=True)) for row in values])
    if "id" in table.c and table.autoincrement_column is not None:
        last = {"name": table.name, "last": max(last_id, conn.scalar(sa.func.max(table.c.id)) or 0)}
        if conn.dialect.name == "sqlite":
            conn.execute(sa.text("DELETE FROM sqlite_sequence WHERE name = :name"), last)
            conn.execute(sa.text("INSERT INTO sqlite_sequence VALUES (:name, :last)"), last)
        elif last["last"]:
            conn.execute(sa.text("SELECT setval(pg_get_serial_sequence(:name, 'id'), :last)"), last)


def _unpack(archive: ZipFile, artifacts: Artifacts) -> None:
    with artifacts.scratch() as scratch:
        archive.extractall(scratch, [name for name in archive.namelist() if name.startswith("artifacts/")])
        unpacked = Artifacts(str(scratch / "artifacts"), scratch)
        for key in unpacked.every_key():
            artifacts.delete(key)
            with artifacts.create(key) as path:
                unpacked.path(key).rename(path)
