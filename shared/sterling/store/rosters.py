"""Politicians and their mentions. A new roster is built beside the old one, and `pools.roster_id` switches to it."""

from collections.abc import Mapping, Sequence
from typing import Any

import sqlalchemy as sa
from sqlalchemy import Connection

from sterling.core.options import Options
from sterling.core.roster import Politician
from sterling.store import bulk, pools
from sterling.store.db import Row
from sterling.store.tables.pools import mentions, politicians

MENTION_COLUMNS = ("roster_id", "post_key", "politician_id", "method", "party", "ambiguous")


def add(conn: Connection, pool_id: int, roster_id: int, people: Sequence[Mapping[str, Any]]) -> None:
    conn.execute(politicians.insert().values(pool_id=pool_id, roster_id=roster_id), people)


def members(conn: Connection, roster_id: int | None) -> Sequence[Row]:
    query = politicians.select().where(politicians.c.roster_id == roster_id)
    return conn.execute(query.order_by(politicians.c.id)).all()


def people_on(conn: Connection, roster_id: int | None) -> list[Politician]:
    return [Politician.from_row(row) for row in members(conn, roster_id)]


def posts_per_member(conn: Connection, roster_id: int | None) -> dict[int, int]:
    """How many posts mention each politician by a method that campaigns count by default."""
    query = sa.select(mentions.c.politician_id, sa.func.count(mentions.c.post_key.distinct()))
    counted = query.where(mentions.c.roster_id == roster_id, mentions.c.method.in_(Options.methods))
    return dict(conn.execute(counted.where(~mentions.c.ambiguous).group_by(mentions.c.politician_id)).all())


def add_mentions(conn: Connection, rows: Sequence[Sequence[Any]]) -> None:
    bulk.insert_rows(conn, mentions, MENTION_COLUMNS, rows)


def discard_some(conn: Connection, pool_id: int) -> bool:
    """Delete a step's worth of a roster that was replaced or never finished. Says whether there was one."""
    current = pools.get(conn, pool_id, lock=True).roster_id
    others = sa.select(politicians.c.roster_id).where(politicians.c.pool_id == pool_id)
    if (stale := conn.scalar(others.where(politicians.c.roster_id.is_distinct_from(current)).limit(1))) is None:
        return False
    its = mentions.c.roster_id == stale
    step = sa.select(mentions.c.post_key).where(its).order_by(mentions.c.post_key).offset(4 * pools.STEP).limit(1)
    if (up_to := conn.scalar(step)) is not None:
        conn.execute(mentions.delete().where(its, mentions.c.post_key <= up_to))
    else:
        conn.execute(mentions.delete().where(its))
        conn.execute(politicians.delete().where(politicians.c.roster_id == stale))
    return True
