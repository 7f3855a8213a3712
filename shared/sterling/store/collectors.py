"""Live collectors. Like a job, each is held by one worker at a time, under a claim number and a heartbeat."""

import time
from collections.abc import Iterator, Sequence
from typing import Any

import sqlalchemy as sa
from sqlalchemy import Connection

from sterling.core.collectors import KINDS
from sterling.core.errors import NotFound
from sterling.store import pools as pool_store
from sterling.store.db import Row
from sterling.store.selection import first_key
from sterling.store.tables.pools import collectors, pools, posts

CLAIM_SECONDS = 15.0

_WITH_POOL = sa.select(collectors, pools.c.name.label("pool")).join(pools).order_by(collectors.c.id)


def create(conn: Connection, pool_id: int, kind: str, settings: dict[str, Any], token: str | None) -> int:
    new = collectors.insert().values(pool_id=pool_id, kind=kind, settings=settings, token=token)
    new = new.values(heartbeat_at=time.time() - CLAIM_SECONDS)  # as if abandoned, so that a worker takes it
    return int(conn.execute(new.returning(collectors.c.id)).scalar_one())


def get(conn: Connection, collector_id: int) -> Row:
    if collector := conn.execute(_WITH_POOL.where(collectors.c.id == collector_id)).first():
        return collector
    raise NotFound(f"There is no collector {collector_id}.")


def every(conn: Connection) -> Sequence[Row]:
    return conn.execute(_WITH_POOL).all()


def restart(conn: Connection, collector_id: int, settings: dict[str, Any], token: str | None) -> None:
    fresh = {
        "state": "running",
        "message": None,
        "heartbeat_at": time.time() - CLAIM_SECONDS,
        "claim": collectors.c.claim + 1,
    }
    conn.execute(
        collectors.update().where(collectors.c.id == collector_id).values(settings=settings, token=token, **fresh)
    )


def stop(conn: Connection, collector_id: int) -> None:
    running = collectors.update().where(collectors.c.id == collector_id, collectors.c.state == "running")
    conn.execute(running.values(state="stopped", token=None, message=None))


def _unattended() -> sa.ColumnElement[bool]:
    return (collectors.c.state == "running") & (collectors.c.heartbeat_at < time.time() - CLAIM_SECONDS)


def any_adding(conn: Connection, pool_id: int) -> bool:
    """Whether more posts may come to the pool by themselves."""
    running = collectors.c.pool_id == pool_id, collectors.c.state == "running"
    adding = collectors.c.kind.in_([name for name, kind in KINDS.items() if kind.adds_posts])
    return bool(conn.scalar(sa.select(sa.exists().where(*running, adding))))


def any_unattended(conn: Connection) -> bool:
    return bool(conn.scalar(sa.select(sa.exists().where(_unattended()))))


def claim_unattended(conn: Connection) -> Sequence[Row]:
    take = collectors.update().where(_unattended()).values(claim=collectors.c.claim + 1, heartbeat_at=time.time())
    return conn.execute(take.returning(collectors)).all()


def update_held(conn: Connection, collector: Row, *, add: dict[str, float] | None = None, **values: object) -> bool:
    """Change a collector only while this claim on it stands, and say whether it does."""
    held = (collectors.c.id == collector.id, collectors.c.claim == collector.claim, collectors.c.state == "running")
    values |= {name: collectors.c[name] + amount for name, amount in (add or {}).items()}
    return conn.execute(collectors.update().where(*held).values(heartbeat_at=time.time(), **values)).rowcount == 1


def source_ids(conn: Connection, pool_id: int, platform: str, *, or_unknown: bool) -> Iterator[str]:
    theirs = sa.func.coalesce(posts.c.platform, platform if or_unknown else "") == platform
    mine = posts.c.key.between(first_key(pool_id), pool_store.get(conn, pool_id).last_key)
    query = sa.select(posts.c.source_id).where(mine, theirs, posts.c.text.is_not(None))
    yield from conn.scalars(query.execution_options(yield_per=pool_store.STEP))
