"""Annotations and rulings. No row is rewritten: a change adds one, and the one before stays as history."""

import time
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa
from sqlalchemy import Connection

from sterling.core.campaign import Campaign
from sterling.store import leases, selection
from sterling.store.db import Row
from sterling.store.tables import answers as tables
from sterling.store.tables.answers import annotations, gold, items, rulings
from sterling.store.tables.people import users
from sterling.store.tables.pools import posts

VOTES = ("paid", "pilot")  # the kinds of annotation that gold labels are made from


def _of_post(table: sa.FromClause, campaign: Campaign) -> sa.ColumnElement[bool]:
    return (table.c.campaign_id == campaign.id) & (table.c.text_hash == posts.c.text_hash)


def standing(conn: Connection, campaign: Campaign, user_id: int, post_ids: Sequence[str]) -> dict[str, Row]:
    """All that decides what becomes of a person's answer to each of these posts, their present answer included."""
    lease = tables.leases.alias("lease")
    own = _of_post(annotations, campaign) & (annotations.c.user_id == user_id) & annotations.c.current
    joined = (
        posts.outerjoin(items, _of_post(items, campaign))
        .outerjoin(gold, _of_post(gold, campaign))
        .outerjoin(annotations, own)
        .outerjoin(lease, _of_post(lease, campaign) & (lease.c.user_id == user_id))
    )
    query = sa.select(
        *posts.c["key", "post_id", "text_hash"],
        posts.c.text.is_(None).label("erased"),
        *items.c["purpose", "open", "handed"],
        *annotations.c["id", "labels", "kind", "confidence", "note"],
        lease.c.expires_at.is_not(None).label("asked"),
        (lease.c.expires_at > time.time()).label("holds"),
        leases.live(campaign, posts.c.text_hash, tables.leases.c.user_id != user_id).label("held_by_another"),
        gold.c.purpose.label("gold_purpose"),
        sa.exists().where(_of_post(rulings, campaign)).label("ruled"),
    ).select_from(joined)
    known = selection.selected_by_hash(campaign) | items.c.handed | lease.c.expires_at.is_not(None)
    rows = conn.execute(query.where(posts.c.pool_id == campaign.pool_id, posts.c.post_id.in_(post_ids), known))
    return {row.post_id: row for row in rows}


def retire(conn: Connection, ids: Sequence[int]) -> None:
    if ids:
        conn.execute(annotations.update().where(annotations.c.id.in_(ids)).values(current=False))


def add(conn: Connection, campaign: Campaign, user_id: int, rows: Sequence[dict[str, Any]]) -> None:
    shared = {"campaign_id": campaign.id, "user_id": user_id, "codebook": campaign.progress.codebook_version}
    if rows:
        conn.execute(annotations.insert().values(shared), rows)


def votes(conn: Connection, campaign: Campaign, hashes: Sequence[int] | None = None) -> dict[int, dict[int, Row]]:
    """For each text, each voter's answer, in the order in which they first answered.

    Without `hashes`, for the texts that have more than one vote.
    """
    mine = annotations.c.campaign_id == campaign.id, annotations.c.kind.in_(VOTES)
    several = sa.select(annotations.c.text_hash).where(*mine, annotations.c.current).group_by(annotations.c.text_hash)
    wanted = annotations.c.text_hash.in_(several.having(sa.func.count() > 1) if hashes is None else hashes)
    latest: dict[int, dict[int, Row]] = defaultdict(dict)
    rows = conn.execute(annotations.select().where(annotations.c.campaign_id == campaign.id, wanted)).all()
    for row in sorted(rows, key=lambda row: row.id):  # ORDER BY would make SQLite walk the whole table
        if row.kind in VOTES:
            latest[row.text_hash][row.user_id] = row
    return {text: {user: row for user, row in cast.items() if row.current} for text, cast in latest.items()}


def add_ruling(conn: Connection, campaign: Campaign, user_id: int, text_hash: int, labels: list[int]) -> None:
    conn.execute(rulings.insert().values(campaign_id=campaign.id, user_id=user_id, text_hash=text_hash, labels=labels))


def ruled(conn: Connection, campaign: Campaign) -> set[int]:
    return set(conn.scalars(sa.select(rulings.c.text_hash).where(rulings.c.campaign_id == campaign.id)))


def page(
    conn: Connection, campaign: Campaign, user_id: int | None, before: int | None, count: int, *, noted: bool
) -> Sequence[Row]:
    """Present answers with their posts and people, newest first. Without `user_id`, everyone's."""
    query = (
        sa.select(annotations, *posts.c["key", "post_id", "text"], users.c.name)
        .join_from(annotations, posts, posts.c.key == annotations.c.post_key)
        .join(users, users.c.id == annotations.c.user_id)
        .where(annotations.c.campaign_id == campaign.id, annotations.c.current, posts.c.text.is_not(None))
    )
    if user_id is not None:
        query = query.where(annotations.c.user_id == user_id)
    if before is not None:
        query = query.where(annotations.c.id < before)
    if noted:
        query = query.where(annotations.c.note.is_not(None))
    return conn.execute(query.order_by(annotations.c.id.desc()).limit(count)).all()


def retired(conn: Connection, campaign: Campaign, hashes: Sequence[int]) -> Sequence[Row]:
    mine = annotations.c.campaign_id == campaign.id, annotations.c.text_hash.in_(hashes), ~annotations.c.current
    return conn.execute(annotations.select().where(*mine).order_by(annotations.c.id)).all()


def tally(conn: Connection, campaign: Campaign, user_id: int | None = None) -> dict[int, dict[str, int]]:
    """How many present answers of each kind each person, or one of them, has given."""
    groups = annotations.c.kind, annotations.c.user_id
    query = sa.select(*groups, sa.func.count()).where(annotations.c.campaign_id == campaign.id, annotations.c.current)
    if user_id is not None:
        query = query.where(annotations.c.user_id == user_id)
    counts: dict[int, dict[str, int]] = defaultdict(lambda: dict.fromkeys(("paid", "pilot", "skip", "late"), 0))
    for kind, user, count in conn.execute(query.group_by(*groups)):
        counts[user][kind] = count
    return counts
