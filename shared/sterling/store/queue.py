"""The posts that a campaign wants answered, the rounds that chose them, and what has been spent on them."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa
from sqlalchemy import Connection

from sterling.core.campaign import Campaign
from sterling.store.db import Row, insert
from sterling.store.tables.answers import annotations, gold, items, leases
from sterling.store.tables.campaigns import rounds
from sterling.store.tables.pools import posts

WAITING = items.c.open & sa.exists().where(posts.c.key == items.c.post_key, posts.c.text.is_not(None))


@dataclass(frozen=True)
class Spend:
    spent: int
    reserved: int  # leased, and not answered yet


def paid(campaign: Campaign) -> sa.ColumnElement[bool]:
    """The rows of `annotations` that count against the budget."""
    return sa.and_(annotations.c.campaign_id == campaign.id, annotations.c.kind == "paid", annotations.c.current)


def spend(conn: Connection, campaign: Campaign) -> Spend:
    spent = sa.select(sa.func.count()).where(paid(campaign))
    reserved = sa.select(sa.func.count()).where(leases.c.campaign_id == campaign.id, leases.c.expires_at > time.time())
    return Spend(*conn.execute(sa.select(spent.scalar_subquery(), reserved.scalar_subquery())).one())


def add(
    conn: Connection, campaign: Campaign, picks: Iterable[Sequence[int]], purpose: str, round_id: int | None = None
) -> None:
    """Queue each (post_key, text_hash), to be handed out in that order after what is already waiting."""
    last = conn.scalar(sa.select(sa.func.max(items.c.rank)).where(items.c.campaign_id == campaign.id, items.c.open))
    shared = {"campaign_id": campaign.id, "purpose": purpose, "round_id": round_id, "handed": purpose == "pilot"}
    values = [
        {"post_key": key, "text_hash": text_hash, "rank": rank, **shared}
        for rank, (key, text_hash) in enumerate(picks, (last or 0) + 1)
    ]
    if values:  # a post that was skipped in training can still be drawn for an audit
        new = insert(conn, items)
        again = {name: new.excluded[name] for name in ("post_key", "purpose", "round_id", "rank", "open", "handed")}
        conn.execute(new.on_conflict_do_update(index_elements=["campaign_id", "text_hash"], set_=again), values)


def answered(conn: Connection, campaign: Campaign, texts: Sequence[tuple[int, int]]) -> None:
    """Close the item of each (post_key, text_hash). A post that somebody chose themselves gets one."""
    closed = {"handed": True, "open": False}
    new = insert(conn, items).values(campaign_id=campaign.id, purpose="train", rank=0, **closed)
    if rows := [{"post_key": key, "text_hash": text_hash} for key, text_hash in texts]:
        conn.execute(new.on_conflict_do_update(index_elements=["campaign_id", "text_hash"], set_=closed), rows)


def ask_again(conn: Connection, campaign: Campaign, text_hash: int) -> None:
    conn.execute(
        items.update().where(items.c.campaign_id == campaign.id, items.c.text_hash == text_hash).values(open=True)
    )


def drop_unhanded(conn: Connection, campaign: Campaign) -> None:
    """Forget training picks that nobody has seen."""
    conn.execute(items.delete().where(items.c.campaign_id == campaign.id, items.c.purpose == "train", ~items.c.handed))


def close(conn: Connection, campaign: Campaign) -> None:
    """Stop asking for every post in the queue."""
    drop_unhanded(conn, campaign)
    conn.execute(items.update().where(items.c.campaign_id == campaign.id, items.c.open).values(open=False))
    conn.execute(leases.update().where(leases.c.campaign_id == campaign.id).values(expires_at=0))


def waiting(conn: Connection, campaign: Campaign, *, unhanded: bool = False) -> int:
    """How many posts still need an answer and can get one."""
    query = sa.select(sa.func.count()).select_from(items).where(items.c.campaign_id == campaign.id, WAITING)
    return conn.scalar(query.where(~items.c.handed if unhanded else sa.true())) or 0


def taken_hashes(conn: Connection, campaign: Campaign) -> set[int]:
    """The texts that must not be picked again: labelled, skipped, or in somebody's hands."""
    handed = sa.select(items.c.text_hash).where(items.c.campaign_id == campaign.id, items.c.handed)
    return set(conn.scalars(handed.union(sa.select(gold.c.text_hash).where(gold.c.campaign_id == campaign.id))))


def latest_round(conn: Connection, campaign: Campaign) -> Row | None:
    """With `posts`, the number that it has handed out."""
    handed = sa.select(sa.func.count()).where(items.c.round_id == rounds.c.id, items.c.handed).scalar_subquery()
    query = sa.select(rounds, handed.label("posts")).where(rounds.c.campaign_id == campaign.id)
    return conn.execute(query.order_by(rounds.c.number.desc()).limit(1)).first()


def put_round(conn: Connection, campaign: Campaign, number: int, **values: Any) -> int:
    new = insert(conn, rounds).values(campaign_id=campaign.id, number=number, **values)
    replacing = new.on_conflict_do_update(index_elements=["campaign_id", "number"], set_=values)
    return int(conn.execute(replacing.returning(rounds.c.id)).scalar_one())


def history(conn: Connection, campaign: Campaign) -> list[dict[str, Any]]:
    """Every round, with the ids of the posts that it handed out, its spend, and the time of its last answer."""
    mine = rounds.select().where(rounds.c.campaign_id == campaign.id).order_by(rounds.c.number)
    found: dict[int, dict[str, Any]] = {
        row.id: row._asdict() | {"posts": [], "spent": 0, "answered_at": None} for row in conn.execute(mine)
    }
    answers = sa.func.count(annotations.c.id), sa.func.max(annotations.c.created_at)
    query = (
        sa.select(items.c.round_id, posts.c.post_id, *answers)
        .join_from(items, posts, posts.c.key == items.c.post_key)
        .outerjoin(annotations, paid(campaign) & (annotations.c.text_hash == items.c.text_hash))
        .where(items.c.campaign_id == campaign.id, items.c.handed, items.c.round_id.is_not(None))
        .group_by(items.c.round_id, items.c.rank, posts.c.post_id)
        .order_by(items.c.rank)
    )
    for round_id, post_id, spent, answered_at in conn.execute(query):
        entry = found[round_id]
        entry["posts"].append(post_id)
        entry["spent"] += spent
        entry["answered_at"] = max(filter(None, (entry["answered_at"], answered_at)), default=None)
    return list(found.values())
