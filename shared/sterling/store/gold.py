"""Gold labels: one for each text that people have answered, shared by its exact copies."""

from collections.abc import Collection, Iterable, Sequence

import sqlalchemy as sa
from sqlalchemy import Connection

from sterling.core.campaign import TRAINING_PURPOSES, Campaign
from sterling.core.errors import NotFound
from sterling.store.db import Row, insert
from sterling.store.tables.answers import gold, items
from sterling.store.tables.pools import posts


def put(conn: Connection, campaign: Campaign, rows: Iterable[tuple[int, int, list[int], str]]) -> None:
    """Set the label ids of each (post_key, text_hash, ids, purpose). A text keeps its first place and purpose."""
    names = ("post_key", "text_hash", "labels", "purpose")
    if values := [dict(zip(names, row, strict=True), campaign_id=campaign.id) for row in rows]:
        new = insert(conn, gold)
        upsert = new.on_conflict_do_update(
            index_elements=["campaign_id", "text_hash"], set_={"labels": new.excluded.labels}
        )
        conn.execute(upsert, values)
        campaign.revision += 1


def remove(conn: Connection, campaign: Campaign, hashes: Collection[int]) -> None:
    if hashes:
        conn.execute(gold.delete().where(gold.c.campaign_id == campaign.id, gold.c.text_hash.in_(hashes)))
        campaign.revision += 1


def get(conn: Connection, campaign: Campaign, gold_id: int) -> Row:
    if row := conn.execute(gold.select().where(gold.c.campaign_id == campaign.id, gold.c.id == gold_id)).first():
        return row
    raise NotFound(f"The campaign has no gold label {gold_id}. Its answer may have been withdrawn.")


def every(conn: Connection, campaign: Campaign) -> Sequence[Row]:
    """In the order in which they were first answered."""
    return conn.execute(gold.select().where(gold.c.campaign_id == campaign.id).order_by(gold.c.id)).all()


def for_training(conn: Connection, campaign: Campaign, answered: int | None = None) -> list[Row]:
    """The labels given in a file, then the first `answered` of those that the campaign collected."""
    rows = [row for row in every(conn, campaign) if row.purpose in TRAINING_PURPOSES]
    return [row for row in rows if row.purpose == "given"] + [row for row in rows if row.purpose != "given"][:answered]


def erased_ids(conn: Connection, campaign: Campaign) -> set[int]:
    """The labels whose text is gone, so that nothing can be learnt from them."""
    query = sa.select(gold.c.id).join_from(gold, posts, posts.c.key == gold.c.post_key)
    return set(conn.scalars(query.where(gold.c.campaign_id == campaign.id, posts.c.text.is_(None))))


def answered_count(conn: Connection, campaign: Campaign) -> int:
    """How many texts the campaign has collected for training."""
    mine = gold.c.campaign_id == campaign.id, gold.c.purpose.in_(TRAINING_PURPOSES), gold.c.purpose != "given"
    return conn.scalar(sa.select(sa.func.count()).where(*mine)) or 0


def class_counts(conn: Connection, campaign: Campaign, answered: int | None = None) -> dict[int, int]:
    counts = dict.fromkeys(campaign.label_ids, 0)
    for row in for_training(conn, campaign, answered):
        for label in row.labels:
            counts[label] += 1
    return counts


def release_for_training(conn: Connection, campaign: Campaign) -> None:
    """Let later models learn from the labels that judged the frozen one."""
    for table in (gold, items):
        judging = table.c.campaign_id == campaign.id, table.c.purpose.in_(("audit", "check"))
        conn.execute(table.update().where(*judging).values(purpose="train"))
    campaign.revision += 1
