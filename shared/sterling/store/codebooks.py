"""The earlier versions of a campaign's codebook."""

from collections.abc import Sequence
from dataclasses import asdict

import sqlalchemy as sa
from sqlalchemy import Connection

from sterling.core.campaign import Campaign, Label
from sterling.store.db import Row
from sterling.store.tables.answers import codebooks
from sterling.store.tables.people import users


def replace(conn: Connection, campaign: Campaign, labels: list[Label], change: str, user_id: int) -> None:
    old = {"version": campaign.progress.codebook_version, "labels": [asdict(label) for label in campaign.labels]}
    conn.execute(codebooks.insert().values(campaign_id=campaign.id, change=change, user_id=user_id, **old))
    campaign.labels = labels
    campaign.progress.codebook_version += 1
    campaign.revision += 1


def replaced(conn: Connection, campaign: Campaign) -> Sequence[Row]:
    """Oldest first, each with the `name` of who replaced it."""
    query = sa.select(codebooks, users.c.name).join(users).where(codebooks.c.campaign_id == campaign.id)
    return conn.execute(query.order_by(codebooks.c.version)).all()
