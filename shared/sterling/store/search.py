"""Finding posts to show to people. They come as (key, post_id, text, text_hash)."""

from collections.abc import Sequence

import sqlalchemy as sa
from sqlalchemy import Connection

from sterling.core.campaign import Campaign
from sterling.store import leases, selection
from sterling.store.db import Row
from sterling.store.tables.answers import gold
from sterling.store.tables.pools import mentions, politicians, posts

_POSTS = sa.select(*posts.c["key", "post_id", "text", "text_hash"]).where(posts.c.text.is_not(None))


def _unlabelled(campaign: Campaign) -> sa.ColumnElement[bool]:
    answered = sa.exists().where(gold.c.campaign_id == campaign.id, gold.c.text_hash == posts.c.text_hash)
    return sa.and_(selection.selected(campaign), ~answered, ~leases.live(campaign, posts.c.text_hash))


def containing(
    conn: Connection, campaign: Campaign, terms: Sequence[str], keys: tuple[int, int], limit: int, *, free: bool = True
) -> Sequence[Row]:
    """Posts in a range of keys that contain every term. `free` ones nobody has labelled or holds."""
    query = _POSTS.where(posts.c.key.between(*keys))
    like = posts.c.text.contains if conn.dialect.name == "sqlite" else posts.c.text.icontains
    for term in terms:  # SQLite, and Postgres under some locales, ignore the case of ASCII letters only
        forms = {term} if term.isascii() else {term, term.lower(), term.upper(), term.capitalize(), term.title()}
        query = query.where(sa.or_(*(like(form, autoescape=True) for form in forms)))
    wanted = _unlabelled(campaign) if free else selection.selected(campaign)
    return conn.execute(query.where(wanted).order_by(posts.c.key).limit(limit)).all()


def by_key(conn: Connection, keys: Sequence[int], unlabelled_in: Campaign | None = None) -> list[Row]:
    """In the order given. Erased posts are left out."""
    query = _POSTS.where(posts.c.key.in_(keys), _unlabelled(unlabelled_in) if unlabelled_in else sa.true())
    found = {post.key: post for post in conn.execute(query)}
    return [found[key] for key in keys if key in found]


def mentioned(conn: Connection, campaign: Campaign, keys: Sequence[int]) -> Sequence[Row]:
    """Each politician that these posts mention, with the `post_key`."""
    query = sa.select(mentions.c.post_key, politicians)
    joined = query.join_from(mentions, politicians, politicians.c.id == mentions.c.politician_id)
    return conn.execute(joined.where(selection.counted_mentions(campaign), mentions.c.post_key.in_(keys))).all()
