"""Whole columns of a campaign's posts, for reports and exports.

Keys leave the database joined into one string per group: a million rows fetched one by one take several times longer.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import orjson
import sqlalchemy as sa
from sqlalchemy import Connection

from sterling.core.campaign import Campaign
from sterling.core.intervals import Array
from sterling.store.db import Row
from sterling.store.selection import counted_mentions, first_key, selected
from sterling.store.tables.answers import annotations, gold, items
from sterling.store.tables.people import users
from sterling.store.tables.pools import mentions, politicians, pools, posts

POST_COLUMNS: dict[str, sa.ColumnElement[Any]] = {
    "year": sa.func.substr(posts.c.created_at, 1, 4),
    "month": sa.func.substr(posts.c.created_at, 1, 7),
    "day": sa.func.substr(posts.c.created_at, 1, 10),
    "author": posts.c.author,
    "lang": posts.c.lang,
    "is_retweet": posts.c.is_retweet,
}
_ID_BITS = 31
_MENTION_CHUNK = 50_000


def _joined(column: sa.ColumnElement[Any]) -> sa.ColumnElement[str]:
    return sa.func.aggregate_strings(sa.cast(column, sa.Text), ",")


def _numbers(joined: str | None) -> Array:
    return np.fromstring(joined or "", np.int64, sep=",")


def _in_pool(campaign: Campaign) -> sa.ColumnElement[bool]:
    return posts.c.key.between(first_key(campaign.pool_id), campaign.last_key)


def erased_keys(conn: Connection, campaign: Campaign) -> Array:
    return _numbers(conn.scalar(sa.select(_joined(posts.c.key)).where(_in_pool(campaign), posts.c.text.is_(None))))


def selected_keys(conn: Connection, campaign: Campaign) -> Array:
    return np.sort(_numbers(conn.scalar(sa.select(_joined(posts.c.key)).where(selected(campaign)))))


def any_after(conn: Connection, campaign: Campaign, key: int) -> bool:
    return conn.scalar(sa.select(posts.c.key).where(selected(campaign, key + 1)).limit(1)) is not None


def own_columns(conn: Connection, campaign: Campaign) -> list[str]:
    """The names of the other columns in the user's files."""
    return list(conn.scalar(sa.select(pools.c.columns).where(pools.c.id == campaign.pool_id)) or [])


def _own_value(conn: Connection, column: str) -> sa.ColumnElement[Any]:
    """As JSON text. SQLite's JSON paths cannot spell every name, and would turn true into 1."""
    if conn.dialect.name != "sqlite":
        return sa.cast(posts.c.extra[column], sa.Text)
    entry = sa.func.json_each(posts.c.extra).table_valued("key", "type", "value")
    encoded = sa.case((entry.c.type.in_(["true", "false"]), entry.c.type), else_=sa.func.json_quote(entry.c.value))
    return sa.select(encoded).where(entry.c.key == column).correlate(posts).scalar_subquery()


def keys_by(conn: Connection, campaign: Campaign, column: str, own: bool, limit: int) -> Iterator[tuple[Any, Array]]:
    """The commonest values of one of POST_COLUMNS, or of the user's `own` columns, each with its posts' keys."""
    value = _own_value(conn, column) if own else POST_COLUMNS[column]
    values = sa.select(value.label("value"), posts.c.key).where(_in_pool(campaign)).subquery()
    query = sa.select(values.c.value, _joined(values.c.key)).group_by(values.c.value)
    for found, keys in conn.execute(query.order_by(sa.func.count().desc(), values.c.value).limit(limit)):
        yield (orjson.loads(found) if own and found is not None else found), _numbers(keys)


def roster(conn: Connection, campaign: Campaign) -> Sequence[Row]:
    query = sa.select(*politicians.c["id", "name", "party", "extra"])
    return conn.execute(query.where(politicians.c.roster_id == campaign.roster_id).order_by(politicians.c.id)).all()


def mentioned(
    conn: Connection, campaign: Campaign, low: int, high: int, by_party: bool
) -> Iterator[tuple[str | None, Array, Array]]:
    """Post keys and politician ids, each pair once, in lots. With `by_party`, a lot has one party of the day."""
    base = first_key(campaign.pool_id)
    pair = (mentions.c.post_key - base) * sa.literal(1 << _ID_BITS, sa.BigInteger) + mentions.c.politician_id
    query = sa.select(mentions.c.party if by_party else sa.null(), _joined(pair)).where(counted_mentions(campaign))
    query = query.group_by(mentions.c.party) if by_party else query
    for start in range(low, high + 1, _MENTION_CHUNK):
        chunk = mentions.c.post_key.between(start, min(start + _MENTION_CHUNK - 1, high))
        for party, joined in conn.execute(query.where(chunk)):
            pairs = np.sort(_numbers(joined))
            pairs = pairs[np.diff(pairs, prepend=-1) > 0]
            yield party, (pairs >> _ID_BITS) + base, (pairs & ((1 << _ID_BITS) - 1)).astype(np.int32)


def page(conn: Connection, campaign: Campaign, low: int, high: int) -> list[Sequence[Any]]:
    """The columns of the campaign's posts in a range of keys, or none if it has no posts there."""
    wanted = posts.c["key", "text_hash", "post_id", "text", "source_id", "created_at", "author", "lang", "is_retweet"]
    encoded = [sa.func.coalesce(sa.cast(column, sa.Text), "null") for column in (posts.c.labels, posts.c.extra)]
    query = sa.select(*wanted, *encoded).where(selected(campaign, low, high)).order_by(posts.c.key)
    found: list[Sequence[Any]] = list(zip(*conn.execute(query).all(), strict=True))
    return found[:-2] + [orjson.loads(f"[{','.join(column)}]") for column in found[-2:]]  # one call, not one a row


def answers(conn: Connection, campaign: Campaign) -> Sequence[Row]:
    """Every annotator's present answer or skip, oldest first, without those on erased posts."""
    asked = (items.c.campaign_id == campaign.id) & (items.c.text_hash == annotations.c.text_hash)
    query = (
        sa.select(posts.c.post_id, posts.c.text, users.c.name, items.c.purpose)
        .add_columns(*annotations.c["labels", "kind", "confidence", "note", "created_at"])
        .join_from(annotations, posts, posts.c.key == annotations.c.post_key)
        .join(users, users.c.id == annotations.c.user_id)
        .outerjoin(items, asked)
        .where(annotations.c.campaign_id == campaign.id, annotations.c.current, posts.c.text.is_not(None))
    )
    return conn.execute(query.order_by(annotations.c.id)).all()


def benchmark(conn: Connection, campaign: Campaign) -> Sequence[Row]:
    """The posts (post_id, text, labels) whose predictions people corrected."""
    query = sa.select(posts.c.post_id, posts.c.text, gold.c.labels).join_from(
        gold, posts, posts.c.key == gold.c.post_key
    )
    mine = gold.c.campaign_id == campaign.id, gold.c.purpose == "benchmark", posts.c.text.is_not(None)
    return conn.execute(query.where(*mine).order_by(posts.c.key)).all()
