"""Which posts can be handed to whom, and who holds them. Posts come as (key, post_id, text, text_hash, purpose)."""

import time
from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa
from sqlalchemy import Connection

from sterling.core.campaign import Campaign
from sterling.store.db import Row, insert
from sterling.store.queue import paid
from sterling.store.tables.answers import annotations, gold, items, leases
from sterling.store.tables.pools import posts


def live(campaign: Campaign, text_hash: Any, *conditions: sa.ColumnElement[bool]) -> sa.Exists:
    same = leases.c.campaign_id == campaign.id, leases.c.text_hash == text_hash
    return sa.exists().where(*same, leases.c.expires_at > time.time(), *conditions)


def _items(campaign: Campaign) -> sa.Select[*tuple[Any, ...]]:
    query = sa.select(*posts.c["key", "post_id", "text", "text_hash"], items.c.purpose)
    readable = query.join_from(items, posts, posts.c.key == items.c.post_key).where(posts.c.text.is_not(None))
    return readable.where(items.c.campaign_id == campaign.id)


def _answers(campaign: Campaign) -> tuple[sa.ColumnElement[bool], ...]:
    return annotations.c.campaign_id == campaign.id, annotations.c.text_hash == items.c.text_hash, annotations.c.current


def free(conn: Connection, campaign: Campaign, count: int) -> Sequence[Row]:
    query = _items(campaign).where(items.c.open, ~live(campaign, items.c.text_hash))
    return conn.execute(query.order_by(items.c.rank).limit(count)).all()


def held(conn: Connection, campaign: Campaign, user_id: int) -> Sequence[Row]:
    mine = leases.c.campaign_id == campaign.id, leases.c.user_id == user_id, leases.c.expires_at > time.time()
    query = _items(campaign).where(items.c.text_hash.in_(sa.select(leases.c.text_hash).where(*mine, ~leases.c.handout)))
    return conn.execute(query.order_by(items.c.rank, items.c.text_hash)).all()


def pilot_posts(conn: Connection, campaign: Campaign, user_id: int | None = None) -> Sequence[Row]:
    """All of them, or those that one person has yet to answer."""
    query = _items(campaign).where(items.c.open, items.c.purpose == "pilot").order_by(items.c.rank)
    if user_id is not None:
        query = query.where(~sa.exists().where(*_answers(campaign), annotations.c.user_id == user_id))
    return conn.execute(query).all()


def due_a_second_vote(conn: Connection, campaign: Campaign, user_id: int, count: int) -> Sequence[Row]:
    """Posts that one other person has answered, at random, and no more than bring the overlap up to its share."""
    by_others = sa.select(annotations.c.text_hash).where(paid(campaign), annotations.c.user_id != user_id)
    if not (count and campaign.options.overlap and conn.scalar(sa.select(by_others.exists()))):
        return []
    counting = sa.select(sa.func.count(), sa.func.count(annotations.c.text_hash.distinct())).where(paid(campaign))
    votes, texts = conn.execute(counting).one()
    answered = sa.exists().where(gold.c.campaign_id == campaign.id, gold.c.text_hash == leases.c.text_hash)
    under_way = sa.select(sa.func.count()).where(leases.c.campaign_id == campaign.id, leases.c.expires_at > time.time())
    due = int(campaign.options.overlap * texts + 1e-9) - (votes - texts) - (conn.scalar(under_way.where(answered)) or 0)
    if due <= 0:
        return []
    once = by_others.group_by(annotations.c.text_hash).having(sa.func.count() == 1)
    seen = sa.exists().where(*_answers(campaign), annotations.c.user_id == user_id)
    query = _items(campaign).where(items.c.purpose == "train", items.c.text_hash.in_(once), ~seen)
    at_random = items.c.text_hash % 65521  # the hash's own order is the order of random picks
    return conn.execute(
        query.where(~live(campaign, items.c.text_hash)).order_by(at_random).limit(min(due, count))
    ).all()


def grant(conn: Connection, campaign: Campaign, user_id: int, hashes: Sequence[int], *, expired: bool = False) -> None:
    """Lease texts, or renew their leases. An `expired` lease only records that they were asked for."""
    if not hashes:
        return
    expires_at = 0 if expired else time.time() + 60 * campaign.options.lease_minutes
    new = insert(conn, leases).values(campaign_id=campaign.id, user_id=user_id, expires_at=expires_at)
    renewing = new.on_conflict_do_update(
        index_elements=["campaign_id", "text_hash", "user_id"], set_={"expires_at": expires_at, "handout": False}
    )
    conn.execute(renewing, [{"text_hash": text_hash} for text_hash in hashes])
    if not expired:
        mine = items.c.campaign_id == campaign.id, items.c.text_hash.in_(hashes), ~items.c.handed
        conn.execute(items.update().where(*mine).values(handed=True))


def end(conn: Connection, campaign: Campaign, user_id: int, *, after: float = 0) -> None:
    """Let a person's leases expire in so many seconds at the latest."""
    expires_at = time.time() + after if after else 0
    mine = leases.c.campaign_id == campaign.id, leases.c.user_id == user_id, leases.c.expires_at > expires_at
    conn.execute(leases.update().where(*mine, ~leases.c.handout).values(expires_at=expires_at))


def forget(conn: Connection, campaign: Campaign, user_id: int, hashes: Sequence[int]) -> None:
    mine = leases.c.campaign_id == campaign.id, leases.c.user_id == user_id
    conn.execute(leases.delete().where(*mine, leases.c.text_hash.in_(hashes)))
