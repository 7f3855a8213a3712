"""Pools, and appending posts to them. Posts above a pool's `last_key` are unseen until `publish` moves it."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import sqlalchemy as sa
from sqlalchemy import Connection

from sterling.core.errors import Conflict, NotFound
from sterling.core.options import METHODS, Options
from sterling.store import bulk
from sterling.store import jobs as job_queue
from sterling.store.db import Row, insert
from sterling.store.selection import first_key
from sterling.store.tables.answers import gold
from sterling.store.tables.campaigns import campaigns
from sterling.store.tables.jobs import jobs
from sterling.store.tables.pools import collectors, mentions, pools, posts, set_aside

POST_COLUMNS = [column.name for column in posts.c]
STEP = 5000  # rows in one transaction


def create(conn: Connection, name: str, *, hidden: bool = False) -> Row:
    new = insert(conn, pools).values(name=name, hidden=hidden).on_conflict_do_nothing()
    if (pool_id := conn.scalar(new.returning(pools.c.id))) is None:
        raise Conflict(f"There is already a pool named {name!r}.")
    start = pools.update().where(pools.c.id == pool_id).values(last_key=first_key(pool_id))
    return conn.execute(start.returning(pools)).one()


def visible(conn: Connection) -> Sequence[Row]:
    return conn.execute(pools.select().where(~pools.c.hidden).order_by(pools.c.name)).all()


def get(conn: Connection, pool_id: int, *, lock: bool = False) -> Row:
    query = pools.select().where(pools.c.id == pool_id)
    if pool := conn.execute(query.with_for_update(key_share=True) if lock else query).first():
        return pool
    raise NotFound("The pool has been deleted.")


def describe(pool: Row) -> dict[str, Any]:
    counts = Counter(pool.counts)
    return {
        "name": pool.name,
        "has_roster": pool.roster_id is not None,
        **{kind: counts[kind] for kind in ("posts", "mentioning", "ambiguous")},
        "mentions": {method: counts[method] for method in METHODS},
        "columns": pool.columns,
    }


def serial(pool_id: int) -> str:
    """The key under which the jobs that write to a pool run one at a time."""
    return f"pool:{pool_id}"


def being_written(conn: Connection, pool_id: int, states: Sequence[str] = ("running",)) -> bool:
    return bool(conn.scalar(sa.select(sa.exists().where(jobs.c.serial == serial(pool_id), jobs.c.state.in_(states)))))


def remove_if_unused(conn: Connection, pool_id: int) -> None:
    """Take back a pool that was made for an import that failed."""
    used = sa.exists().where(campaigns.c.pool_id == pool_id)
    empty = (pools.c.last_key <= first_key(pool_id)) & pools.c.roster_id.is_(None)
    if not being_written(conn, pool_id, ["queued"]):
        conn.execute(pools.delete().where(pools.c.id == pool_id, empty, ~used))


def retire(conn: Connection, pool_id: int) -> Row:
    """Hide a pool, free its name and stop its work. Gives the job that deletes it, in steps that block nobody."""
    job_queue.cancel(conn, *conn.scalars(sa.select(jobs.c.id).where(jobs.c.serial == serial(pool_id))))
    conn.execute(collectors.delete().where(collectors.c.pool_id == pool_id))
    gone = {"name": f"deleted {pool_id}", "hidden": True, "last_key": first_key(pool_id), "roster_id": None}
    conn.execute(pools.update().where(pools.c.id == pool_id).values(gone))
    return job_queue.enqueue(conn, "ingest.batch", "purge", {"pool_id": pool_id}, serial=serial(pool_id))


def delete(conn: Connection, pool_id: int) -> None:
    conn.execute(pools.delete().where(pools.c.id == pool_id))


def forsaken(conn: Connection, before: float) -> list[int]:
    """The hidden pools, made before a time, that no campaign names or has gold labels from."""
    named = sa.exists().where(sa.cast(campaigns.c.options, sa.Text).contains(pools.c.name))
    start = sa.cast(pools.c.id, sa.BigInteger) * first_key(1)
    given = sa.exists().where(gold.c.post_key.between(start, pools.c.last_key))
    busy = sa.exists().where(
        jobs.c.serial == "pool:" + sa.cast(pools.c.id, sa.Text), jobs.c.state.in_(job_queue.ACTIVE)
    )
    old = sa.select(pools.c.id).where(pools.c.hidden, pools.c.created_at < before)
    return list(conn.scalars(old.where(~named, ~given, ~busy)))


def holders(conn: Connection, pool_id: int, post_ids: Sequence[str]) -> dict[str, Row]:
    """The posts, published or not, that have these ids."""
    query = sa.select(*posts.c["post_id", "text_hash", "author", "created_at", "key", "pool_id"])
    if conn.dialect.name == "sqlite":
        query = query.where(posts.c.pool_id == pool_id, bulk.among(conn, posts.c.post_id, post_ids))
    else:
        # Postgres takes a pool that is being filled to be tiny, and would read all of it for every batch. Asking for
        # the first entry from each id on leaves it no way but the index of ids.
        wanted = sa.func.unnest(sa.literal(list(post_ids), sa.ARRAY(sa.Text))).table_valued("id").render_derived()
        order = posts.c.pool_id, posts.c.post_id
        first = query.where(sa.tuple_(*order) >= sa.tuple_(sa.literal(pool_id), wanted.c.id)).order_by(*order)
        found = first.limit(1).lateral()
        query = (
            sa.select(found).join_from(wanted, found, found.c.post_id == wanted.c.id).where(found.c.pool_id == pool_id)
        )
    return {post[0]: post for post in conn.execute(query)}


def refresh_statistics(conn: Connection) -> None:
    """After a large import, so that the first campaign's queries are not planned for an empty pool."""
    if conn.dialect.name == "postgresql":
        conn.exec_driver_sql("ANALYZE (SKIP_LOCKED) posts (key, pool_id, text_hash), mentions")


def append(conn: Connection, rows: Sequence[Sequence[Any]]) -> None:
    bulk.insert_rows(conn, posts, POST_COLUMNS, rows)


def for_matching(conn: Connection, low: int, high: int) -> Sequence[Row]:
    query = sa.select(posts.c.key, posts.c.text, posts.c.created_at, posts.c.platform, posts.c.accounts)
    return conn.execute(query.where(posts.c.key.between(low, high), posts.c.text.is_not(None))).all()


def count(conn: Connection, roster_id: int | None, keys: range | Sequence[int]) -> Counter[str]:
    """Of these posts: how many there are, and how many mention a politician, overall and by each method."""

    def chosen(key: sa.ColumnElement[int]) -> sa.ColumnElement[bool]:
        return key.between(keys.start, keys.stop - 1) if isinstance(keys, range) else bulk.among(conn, key, keys)

    clear = ~mentions.c.ambiguous
    kinds: dict[str, sa.ColumnElement[bool]] = {method: clear & (mentions.c.method == method) for method in METHODS}
    kinds |= {"ambiguous": mentions.c.ambiguous, "mentioning": clear & mentions.c.method.in_(Options.methods)}
    flags = (sa.func.max(sa.case((holds, 1), else_=0)).label(kind) for kind, holds in kinds.items())
    mine = sa.select(*flags).where(mentions.c.roster_id == roster_id, chosen(mentions.c.post_key))
    per_post = mine.group_by(mentions.c.post_key).subquery()
    totals = conn.execute(sa.select(*map(sa.func.sum, per_post.c))).one()
    stored = conn.scalar(sa.select(sa.func.count()).where(chosen(posts.c.key), posts.c.text.is_not(None)))
    return Counter({kind: int(total or 0) for kind, total in zip(("posts", *kinds), (stored, *totals), strict=True)})


def publish(
    conn: Connection, pool_id: int, added: Mapping[str, int], columns: Iterable[str] = (), **values: object
) -> Row:
    """Add to a pool's counts and columns, and set `last_key` or the roster. A new roster's counts replace the old."""
    pool = get(conn, pool_id, lock=True)
    counts = Counter() if "roster_id" in values else Counter(pool.counts)
    counts.update(added)
    merged = list(dict.fromkeys([*pool.columns, *columns]))
    change = pools.update().where(pools.c.id == pool_id).values(counts=dict(counts), columns=merged, **values)
    return conn.execute(change.returning(pools)).one()


def discard_some(conn: Connection, pool_id: int) -> bool:
    """Delete a step's worth of the posts that an unfinished import left. Says whether there were any."""
    pool = get(conn, pool_id, lock=True)
    unseen = posts.c.key.between(max(pool.last_key, first_key(pool_id)) + 1, first_key(pool_id + 1) - 1)
    if (top := conn.scalar(sa.select(posts.c.key).where(unseen).order_by(posts.c.key.desc()).limit(1))) is None:
        return False
    low = max(top - STEP, pool.last_key + 1)
    conn.execute(mentions.delete().where(mentions.c.roster_id == pool.roster_id, mentions.c.post_key.between(low, top)))
    conn.execute(posts.delete().where(posts.c.key.between(low, top)))
    return True


def add_set_aside(conn: Connection, pool_id: int, job_id: int, rows: Sequence[Mapping[str, Any]]) -> None:
    if rows:
        conn.execute(set_aside.insert().values(pool_id=pool_id, job_id=job_id), rows)


def discard_set_aside(conn: Connection, pool_id: int) -> None:
    """Forget the rows set aside by imports that did not finish."""
    unfinished = sa.exists().where(jobs.c.id == set_aside.c.job_id, jobs.c.result.is_(None))
    conn.execute(set_aside.delete().where(set_aside.c.pool_id == pool_id, unfinished))


def rows_set_aside(conn: Connection, pool_id: int, job_id: int | None) -> Iterator[Row]:
    query = sa.select(set_aside.c.job_id, set_aside.c.file, set_aside.c.line, set_aside.c.reason, set_aside.c.content)
    query = query.where(set_aside.c.pool_id == pool_id, *([set_aside.c.job_id == job_id] if job_id else []))
    yield from conn.execute(query.order_by(set_aside.c.id).execution_options(yield_per=STEP))


def ended_uploads(conn: Connection, before: float) -> Sequence[Row]:
    """Imports and previews that ended before a time, and imports that were cancelled, not yet cleared away."""
    uncleared = jobs.c.kind.in_(("import", "preview")) & jobs.c.payload["cleared"].as_string().is_(None)
    due = (jobs.c.finished_at < before) | ((jobs.c.kind == "import") & (jobs.c.state == "cancelled"))
    return conn.execute(jobs.select().where(jobs.c.queue.startswith("ingest."), uncleared, due)).all()


def upload_in_use(conn: Connection, upload: str) -> bool:
    active = sa.select(jobs.c.payload).where(jobs.c.state.in_(job_queue.ACTIVE), jobs.c.kind == "import")
    return any(payload["upload"] == upload for payload in conn.scalars(active))
