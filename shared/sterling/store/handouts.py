"""Posts that are being labelled in another tool."""

import time
from collections.abc import Sequence

import sqlalchemy as sa
from sqlalchemy import Connection

from sterling.core.campaign import Campaign
from sterling.store.db import Row
from sterling.store.selection import first_key
from sterling.store.tables.answers import items, leases
from sterling.store.tables.pools import pools, posts


def reserve(conn: Connection, campaign: Campaign, user_id: int, post_ids: Sequence[str], days: float) -> None:
    texts = sa.select(posts.c.text_hash).where(posts.c.pool_id == campaign.pool_id, posts.c.post_id.in_(post_ids))
    mine = leases.c.campaign_id == campaign.id, leases.c.user_id == user_id, leases.c.text_hash.in_(texts)
    conn.execute(leases.update().where(*mine).values(expires_at=time.time() + days * 86400, handout=True))


def recall(conn: Connection, campaign: Campaign) -> int:
    """End every reservation, and count them."""
    out = leases.c.campaign_id == campaign.id, leases.c.handout, leases.c.expires_at > time.time()
    return conn.execute(leases.update().where(*out).values(expires_at=0)).rowcount


def handed(conn: Connection, campaign: Campaign) -> Sequence[Row]:
    query = sa.select(posts.c.post_id, posts.c.text).join_from(items, posts, posts.c.key == items.c.post_key)
    leased = sa.exists().where(leases.c.campaign_id == campaign.id, leases.c.text_hash == items.c.text_hash)
    mine = items.c.campaign_id == campaign.id, posts.c.text.is_not(None)
    return conn.execute(query.where(*mine, items.c.handed | leased)).all()  # a new draw or an early finish unhands


def drop_file(conn: Connection, pool_id: int) -> None:
    """Remove the hidden pool that a returned file was read into."""
    conn.execute(posts.delete().where(posts.c.key.between(first_key(pool_id), first_key(pool_id + 1) - 1)))
    conn.execute(pools.delete().where(pools.c.id == pool_id))
