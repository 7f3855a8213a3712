"""Taking posts out of the database for good. Their rows stay, empty, so that spend and audit counts hold."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

import sqlalchemy as sa
from sqlalchemy import Connection

from sterling.store import bulk, pools
from sterling.store.db import Database, Row, insert
from sterling.store.selection import first_key
from sterling.store.tables import pools as tables
from sterling.store.tables.answers import annotations, items, leases
from sterling.store.tables.pools import mentions, posts, set_aside, tombstones

_FOUND = sa.select(
    posts.c.key, posts.c.pool_id, posts.c.source_id, posts.c.text, posts.c.text_hash, posts.c.author, posts.c.author_id
).where(posts.c.text.is_not(None))


def with_ids(conn: Connection, pool_id: int, ids: Sequence[str], *, suffixed: Sequence[str] = ()) -> list[Row]:
    """The posts with these ids, and those that were given a suffix because one of `suffixed` was taken."""
    mine = _FOUND.where(posts.c.pool_id == pool_id)
    held = pools.holders(conn, pool_id, ids)
    found = list(conn.execute(_FOUND.where(bulk.among(conn, posts.c.key, [post.key for post in held.values()]))))
    for taken in held.keys() & suffixed:  # a suffix is a tilde and 8 hex digits
        versions = mine.where(posts.c.post_id.between(f"{taken}~00000000", f"{taken}~ffffffff"))
        found += conn.execute(versions.where(posts.c.source_id == taken))
    return found


def by_authors(conn: Connection, pool_id: int, authors: Collection[str]) -> list[Row]:
    """The posts and the retweeted words of authors, who are given by name in lower case or by id. Reads the pool."""
    in_pool = posts.c.key.between(first_key(pool_id), first_key(pool_id + 1) - 1)
    name = sa.func.lower(sa.func.ltrim(posts.c.author, "@"), type_=sa.Text)
    colon = (sa.func.instr if conn.dialect.name == "sqlite" else sa.func.strpos)(posts.c.text, ":")
    opening = sa.func.lower(sa.func.substr(posts.c.text, 1, colon), type_=sa.Text)
    theirs = [
        bulk.among(conn, name, list(authors)),
        bulk.among(conn, posts.c.author_id, list(authors)),
        posts.c.is_retweet & bulk.among(conn, opening, [f"rt @{author}:" for author in authors]),
    ]
    if not all(map(str.isascii, authors)):  # SQL's lower() may leave other letters as they are
        written = conn.scalars(sa.select(posts.c.author).where(in_pool, posts.c.author.is_not(None)).distinct())
        theirs.append(
            bulk.among(conn, posts.c.author, [each for each in written if each.lstrip("@").lower() in authors])
        )
    return list(conn.execute(_FOUND.where(in_pool, sa.or_(*theirs))))


def with_texts(conn: Connection, text_hashes: Sequence[int]) -> list[Row]:
    """The posts of any pool that have one of these texts, each with whether it is `hidden`: in a labelled file."""
    hidden = sa.select(tables.pools.c.hidden).where(tables.pools.c.id == posts.c.pool_id).scalar_subquery()
    same = _FOUND.add_columns(hidden.label("hidden")).where(bulk.among(conn, posts.c.text_hash, text_hashes))
    every_pool = conn.scalars(sa.select(tables.pools.c.id)).all()
    return list(conn.execute(same.where(bulk.among(conn, posts.c.pool_id, every_pool))))


def blank(conn: Connection, found: Iterable[Row]) -> None:
    """Empty these posts, drop their mentions and notes, end their leases, and correct their pools' counts."""
    by_pool = defaultdict(list)
    for post in found:
        by_pool[post.pool_id].append(post.key)
    for pool_id, keys in sorted(by_pool.items()):
        pool = pools.get(conn, pool_id, lock=True)
        gone = pools.count(conn, pool.roster_id, [key for key in keys if key <= pool.last_key])
        pools.publish(conn, pool_id, {kind: -number for kind, number in gone.items()})
        nothing = dict.fromkeys(("text", "author", "author_id", "accounts", "labels", "extra"))
        conn.execute(posts.update().where(bulk.among(conn, posts.c.key, keys)).values(nothing))
        theirs = bulk.among(conn, mentions.c.post_key, keys)
        conn.execute(mentions.delete().where(mentions.c.roster_id == pool.roster_id, theirs))
        noted = annotations.c.note.is_not(None), bulk.among(conn, annotations.c.post_key, keys)
        conn.execute(annotations.update().where(*noted).values(note=None))
        item = items.c.campaign_id == leases.c.campaign_id, items.c.text_hash == leases.c.text_hash
        shown = sa.exists().where(*item, bulk.among(conn, items.c.post_key, keys))
        conn.execute(leases.update().where(leases.c.expires_at > 0, shown).values(expires_at=0))
        # A row that could not be read may be a copy of anything.
        conn.execute(
            set_aside.update().where(set_aside.c.pool_id == pool_id, set_aside.c.content != "").values(content="")
        )


def empty_log(db: Database) -> None:
    """SQLite's write-ahead log still holds the old pages. Empty it, unless that means waiting for a long reader."""
    if db.is_sqlite:
        with db.engine.connect() as conn:
            conn.detach()  # its short patience is not for others to inherit
            conn.exec_driver_sql("PRAGMA busy_timeout=2000")
            conn.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")


def bury(conn: Connection, digests: Iterable[int]) -> None:
    if rows := [{"digest": digest} for digest in sorted(digests)]:
        conn.execute(insert(conn, tombstones).on_conflict_do_nothing(), rows)


def any_buried(conn: Connection) -> bool:
    return conn.scalar(tombstones.select().limit(1)) is not None


def buried(conn: Connection, digests: Sequence[int]) -> set[int]:
    return set(conn.scalars(tombstones.select().where(bulk.among(conn, tombstones.c.digest, digests))))
