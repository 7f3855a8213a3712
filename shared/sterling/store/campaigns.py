"""Loading, locking and saving campaigns."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import sqlalchemy as sa
from sqlalchemy import Connection

from sterling.core.campaign import Campaign, Label, Progress
from sterling.core.errors import Conflict, NotFound
from sterling.core.options import Options
from sterling.store.db import Row, insert
from sterling.store.tables.campaigns import campaigns
from sterling.store.tables.pools import pools

_WITH_POOL = sa.select(campaigns, pools.c.name.label("pool"), pools.c.last_key, pools.c.roster_id).join(pools)


def _campaign(row: Row) -> Campaign:
    parts: dict[str, Any] = {
        "labels": [Label(**label) for label in row.labels],
        "options": Options.from_json(row.options),
        "progress": Progress(**row.progress),
    }
    return Campaign(**row._asdict() | parts)


def create(conn: Connection, name: str, pool_id: int, labels: list[Label], budget: int, options: Options) -> Campaign:
    values = {"labels": [asdict(label) for label in labels], "options": asdict(options), "progress": {}}
    new = insert(conn, campaigns).values(name=name, pool_id=pool_id, budget=budget, **values)
    if conn.scalar(new.on_conflict_do_nothing().returning(campaigns.c.id)) is None:
        raise Conflict(f"There is already a campaign named {name!r}.")
    return get(conn, name)


def get(conn: Connection, name_or_id: str | int, *, lock: bool = False) -> Campaign:
    """Whatever changes a campaign, its queue or its answers takes the lock first, in a write transaction."""
    query = _WITH_POOL.where((campaigns.c.id if isinstance(name_or_id, int) else campaigns.c.name) == name_or_id)
    if row := conn.execute(query.with_for_update(of=campaigns, key_share=True) if lock else query).first():
        return _campaign(row)
    raise NotFound(f"There is no campaign named {name_or_id!r}.")


def every(conn: Connection) -> Sequence[Campaign]:
    return [_campaign(row) for row in conn.execute(_WITH_POOL.order_by(campaigns.c.id))]


def save(conn: Connection, campaign: Campaign) -> None:
    fixed = ("id", "pool_id", "created_at")
    values = {column.name: getattr(campaign, column.name) for column in campaigns.c if column.name not in fixed}
    conn.execute(campaigns.update().where(campaigns.c.id == campaign.id).values(values))


def delete(conn: Connection, campaign: Campaign) -> None:
    conn.execute(campaigns.delete().where(campaigns.c.id == campaign.id))
