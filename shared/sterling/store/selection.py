"""Which posts belong to a campaign, and reading them."""

from collections.abc import Iterable, Iterator, Sequence

import sqlalchemy as sa
from sqlalchemy import Connection

from sterling.core.campaign import Campaign
from sterling.core.errors import NotFound
from sterling.store import bulk
from sterling.store.db import Row
from sterling.store.tables.pools import KEY_BITS, mentions, pools, posts


def first_key(pool_id: int) -> int:
    return pool_id << KEY_BITS


def counted_mentions(campaign: Campaign) -> sa.ColumnElement[bool]:
    """The rows of `mentions` that count for this campaign."""
    options = campaign.options
    conditions = [mentions.c.roster_id == campaign.roster_id, mentions.c.method.in_(options.methods)]
    if options.parties:
        conditions.append(sa.func.lower(mentions.c.party).in_([sa.func.lower(party) for party in options.parties]))
    return sa.and_(*conditions, ~mentions.c.ambiguous)


def _filters(campaign: Campaign) -> Iterator[sa.ColumnElement[bool]]:
    options = campaign.options
    yield posts.c.text.is_not(None)
    if options.parties or (campaign.roster_id is not None and not options.all_posts):
        yield sa.exists().where(mentions.c.post_key == posts.c.key, counted_mentions(campaign)).correlate(posts)
    if options.since:
        yield posts.c.created_at >= options.since
    if options.until:
        yield posts.c.created_at < f"{options.until}U"  # U sorts after the T of any time on that day
    if options.languages:
        yield sa.func.lower(posts.c.lang).in_([code.lower() for code in options.languages])
    if options.retweets != "include":
        yield posts.c.is_retweet == (options.retweets == "only")


def selected(campaign: Campaign, low: int = 0, high: int = 2**63 - 1) -> sa.ColumnElement[bool]:
    """The campaign's rows of `posts`, or those in a range of keys, in a form that is walked by key."""
    keys = posts.c.key.between(max(low, first_key(campaign.pool_id)), min(high, campaign.last_key))
    return sa.and_(keys, *_filters(campaign))


def selected_by_hash(campaign: Campaign) -> sa.ColumnElement[bool]:
    """The same rows, in a form that is walked through the (pool_id, text_hash) index."""
    return sa.and_(posts.c.pool_id == campaign.pool_id, posts.c.key + 0 <= campaign.last_key, *_filters(campaign))


def any_selected(conn: Connection, campaign: Campaign) -> bool:
    return conn.scalar(sa.select(posts.c.key).where(selected(campaign)).limit(1)) is not None


def distinct_texts(conn: Connection, campaign: Campaign, start: int = -(2**63)) -> Iterator[Row]:
    """The first post (key, text_hash, text) of each text. The order, by hash from `start` round to it, is random."""
    query = sa.select(posts.c.key, posts.c.text_hash, posts.c.text).where(selected_by_hash(campaign))
    for low, high in ((start, 2**63 - 1), (-(2**63), start - 1)):
        page = 64
        while low <= high:
            window = query.where(posts.c.text_hash.between(low, high)).order_by(posts.c.text_hash, posts.c.key)
            if not (found := conn.execute(window.limit(page := min(page * 4, 4096))).all()):
                break
            for post in found:
                if post.text_hash >= low:
                    low = post.text_hash + 1
                    yield post


def part(conn: Connection, campaign: Campaign, after: int, index: int, parts: int) -> Sequence[Row]:
    """One of so many parts of the posts whose key is above `after`. Copies of a text fall in the same part."""
    query = sa.select(posts.c.key, posts.c.text_hash, posts.c.text)
    if parts == 1:
        return conn.execute(query.where(posts.c.key.between(after + 1, campaign.last_key), *_filters(campaign))).all()
    low, high = (2**64 * i // parts - 2**63 for i in (index, index + 1))
    inside = posts.c.text_hash.between(low, high - 1), posts.c.key + 0 > after
    return conn.execute(query.where(selected_by_hash(campaign), *inside)).all()


def texts_of(conn: Connection, keys: Iterable[int]) -> dict[int, str]:
    """Erased posts are left out."""
    query = sa.select(posts.c.key, posts.c.text).where(posts.c.text.is_not(None))
    return dict(conn.execute(query.where(bulk.among(conn, posts.c.key, list(keys)))).all())


def still_selected(conn: Connection, campaign: Campaign, keys: Iterable[int]) -> set[int]:
    query = sa.select(posts.c.key).where(*_filters(campaign))
    return set(conn.scalars(query.where(bulk.among(conn, posts.c.key, list(keys)))))


def pool_named(conn: Connection, name: str) -> Row:
    if pool := conn.execute(pools.select().where(pools.c.name == name)).first():
        return pool
    raise NotFound(f"There is no pool named {name!r}.")


def labelled_posts(conn: Connection, pool_name: str) -> Sequence[Row]:
    """The posts of an uploaded labelled file, in its order."""
    pool = pool_named(conn, pool_name)
    query = sa.select(*posts.c["key", "post_id", "source_id", "text_hash", "text", "labels", "extra"])
    stored = query.where(posts.c.key.between(first_key(pool.id), pool.last_key), posts.c.text.is_not(None))
    return conn.execute(stored.where(posts.c.labels.is_not(None)).order_by(posts.c.key)).all()
