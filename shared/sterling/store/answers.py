"""Leases and annotations."""

import time
from collections.abc import Sequence

import sqlalchemy as sa
from sqlalchemy import Connection

from sterling.core.campaign import Campaign
from sterling.store import selection
from sterling.store.db import Row, insert
from sterling.store.tables.campaigns import annotations, gold, items, leases
from sterling.store.tables.pools import posts


def _queued(campaign: Campaign) -> sa.Select[int, str, str]:
    query = sa.select(posts.c.key, posts.c.post_id, posts.c.text).join_from(
        items, posts, posts.c.key == items.c.post_key
    )
    return query.where(items.c.campaign_id == campaign.id, items.c.open, posts.c.text.is_not(None)).order_by(
        items.c.rank
    )


def _leased(*conditions: sa.ColumnElement[bool]) -> sa.Exists:
    same = leases.c.campaign_id == items.c.campaign_id, leases.c.post_key == items.c.post_key
    return sa.exists().where(*same, leases.c.expires_at > time.time(), *conditions)


def free(conn: Connection, campaign: Campaign, count: int) -> Sequence[Row]:
    return conn.execute(_queued(campaign).where(~_leased()).limit(count)).all()


def held(conn: Connection, campaign: Campaign, user_id: int) -> Sequence[Row]:
    return conn.execute(_queued(campaign).where(_leased(leases.c.user_id == user_id))).all()


def lease(conn: Connection, campaign: Campaign, user_id: int, keys: Sequence[int]) -> None:
    if not keys:
        return
    expires_at = time.time() + 60 * campaign.options.lease_minutes
    new = insert(conn, leases).values(campaign_id=campaign.id, user_id=user_id, expires_at=expires_at)
    renewing = new.on_conflict_do_update(["campaign_id", "post_key", "user_id"], set_={"expires_at": expires_at})
    conn.execute(renewing, [{"post_key": key} for key in keys])
    conn.execute(
        items.update().where(items.c.campaign_id == campaign.id, items.c.post_key.in_(keys)).values(handed=True)
    )


def standing(conn: Connection, campaign: Campaign, user_id: int, post_ids: Sequence[str]) -> dict[str, Row]:
    """For each post: its item's `purpose` and `open`, the lease `holder`, `has_gold`, and the user's own answer."""
    item = (items.c.campaign_id == campaign.id) & (items.c.post_key == posts.c.key)
    own = sa.and_(
        annotations.c.campaign_id == campaign.id,
        annotations.c.post_key == posts.c.key,
        annotations.c.user_id == user_id,
        annotations.c.current,
    )
    live = leases.c.campaign_id == campaign.id, leases.c.post_key == posts.c.key, leases.c.expires_at > time.time()
    query = sa.select(
        posts.c["key", "post_id", "text_hash"],
        items.c["purpose", "open"],
        annotations.c["id", "labels", "confidence"],
        sa.select(leases.c.user_id).where(*live).limit(1).scalar_subquery().label("holder"),
        sa.exists().where(gold.c.campaign_id == campaign.id, gold.c.text_hash == posts.c.text_hash).label("has_gold"),
    ).select_from(posts.outerjoin(items, item).outerjoin(annotations, own))
    found = query.where(selection.selected_by_hash(campaign) | (items.c.handed & (posts.c.pool_id == campaign.pool_id)))
    rows = conn.execute(found.where(posts.c.pool_id == campaign.pool_id, posts.c.post_id.in_(post_ids)))
    return {row.post_id: row for row in rows}


def record(
    conn: Connection, campaign: Campaign, user_id: int, given: Sequence[tuple[Row, list[int], int | None]]
) -> None:
    """Store each (post from `standing`, label ids, confidence), and close its item. Earlier answers stay as history."""
    if not given:
        return
    keys = [post.key for post, _, _ in given]
    replaced = [post.id for post, _, _ in given if post.id]
    conn.execute(annotations.update().where(annotations.c.id.in_(replaced)).values(current=False))
    rows = [{"post_key": post.key, "labels": ids, "confidence": confidence} for post, ids, confidence in given]
    conn.execute(annotations.insert().values(campaign_id=campaign.id, user_id=user_id), rows)
    conn.execute(leases.delete().where(leases.c.campaign_id == campaign.id, leases.c.post_key.in_(keys)))
    closed = {"handed": True, "open": False}
    new = insert(conn, items).values(campaign_id=campaign.id, purpose="train", rank=0, **closed)
    closing = new.on_conflict_do_update(["campaign_id", "post_key"], set_=closed)
    conn.execute(closing, [{"post_key": post.key, "text_hash": post.text_hash} for post, _, _ in given])
